#include "run/net/address.h"

#include "lib/alloc.h"
#include "lib/units.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <string.h>

/* The first range that holds the address decides. */
static const struct {
    const char *range;
    enum address_class class;
} CLASSES[] = {
    {"100.100.100.200", ADDRESS_SPECIAL}, /* Alibaba Cloud's metadata */
    {"168.63.129.16", ADDRESS_SPECIAL},   /* Azure's host agent */
    {"fd00:ec2::/32", ADDRESS_SPECIAL},   /* AWS's metadata */
    {"fd20:ce::254", ADDRESS_SPECIAL},    /* Google Cloud's metadata */
    {"0.0.0.0/8", ADDRESS_SPECIAL},       {"169.254.0.0/16", ADDRESS_SPECIAL},
    {"192.0.0.0/24", ADDRESS_SPECIAL},    {"224.0.0.0/3", ADDRESS_SPECIAL},
    {"10.0.0.0/8", ADDRESS_PRIVATE},      {"100.64.0.0/10", ADDRESS_PRIVATE},
    {"127.0.0.0/8", ADDRESS_PRIVATE},     {"172.16.0.0/12", ADDRESS_PRIVATE},
    {"192.168.0.0/16", ADDRESS_PRIVATE},  {"198.18.0.0/15", ADDRESS_PRIVATE},
    {"0.0.0.0/0", ADDRESS_PUBLIC},        {"::1", ADDRESS_PRIVATE},
    {"64:ff9b:1::/48", ADDRESS_PRIVATE},  {"fc00::/7", ADDRESS_PRIVATE},
    {"fec0::/10", ADDRESS_PRIVATE},       {"2001::/32", ADDRESS_SPECIAL}, /* Teredo */
    {"2000::/3", ADDRESS_PUBLIC},
};

/* The IPv6 ranges that embed an IPv4 address: mapped, NAT64 and 6to4. */
static const struct {
    const char *range;
    size_t offset;
} IPV4_IN_IPV6[] = {{"::ffff:0:0/96", 12}, {"64:ff9b::/96", 12}, {"2002::/16", 2}};

bool address_parse(const char *text, uint16_t port, union address *address)
{
    if (strchr(text, ':')) {
        *address = (union address){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
        return inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1;
    }
    *address = (union address){.v4 = {.sin_family = AF_INET, .sin_port = htons(port)}};
    return inet_pton(AF_INET, text, &address->v4.sin_addr) == 1;
}

static size_t width_of(const union address *address)
{
    return address->any.sa_family == AF_INET ? 32 : 128;
}

static bool bit_of(const union address *address, size_t index)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> (31 - index) & 1;
    return address->v6.sin6_addr.s6_addr[index / 8] >> (7 - index % 8) & 1;
}

static bool share_prefix(const union address *a, const union address *b, uint64_t bits)
{
    if (a->any.sa_family != b->any.sa_family || bits > width_of(a))
        return false;
    for (size_t i = 0; i < bits; i++) {
        if (bit_of(a, i) != bit_of(b, i))
            return false;
    }
    return true;
}

bool address_is_in(const union address *address, const char *range)
{
    const char *slash = strchrnul(range, '/');
    AUTO_FREE char *start = xstrndup(range, (size_t)(slash - range));
    uint64_t bits = width_of(address);
    union address network;

    if (*slash && count_parse(slash + 1, &bits) < 0)
        return false;
    return address_parse(start, 0, &network) && share_prefix(address, &network, bits);
}

static union address embedded_ipv4(const union address *address)
{
    union address inner = {.v4.sin_family = AF_INET};

    for (size_t i = 0; i < LENGTH(IPV4_IN_IPV6); i++) {
        if (address_is_in(address, IPV4_IN_IPV6[i].range)) {
            memcpy(&inner.v4.sin_addr, address->v6.sin6_addr.s6_addr + IPV4_IN_IPV6[i].offset, 4);
            return inner;
        }
    }
    return *address;
}

enum address_class address_classify(const union address *address)
{
    union address plain = embedded_ipv4(address);

    for (size_t i = 0; i < LENGTH(CLASSES); i++) {
        if (address_is_in(&plain, CLASSES[i].range))
            return CLASSES[i].class;
    }
    return ADDRESS_SPECIAL;
}

/* A server's own public address leads to services that its firewall keeps from the world. */
static bool is_local_interface(const union address *address)
{
    union address plain = embedded_ipv4(address);
    struct ifaddrs *first;
    bool own = false;

    /* The sandbox can use up the gateway's descriptors. A machine may also deny the question. */
    if (getifaddrs(&first) < 0)
        return errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS;
    for (const struct ifaddrs *each = first; each && !own; each = each->ifa_next) {
        const union address *mine = (const void *)each->ifa_addr;
        own = mine && share_prefix(&plain, mine, width_of(&plain));
    }
    freeifaddrs(first);
    return own;
}

bool address_is_allowed(const union address *address, const struct net_rule *rule)
{
    enum address_class class = address_classify(address);

    if (class == ADDRESS_SPECIAL)
        return rule->configured && host_is_address(rule->endpoint.host);
    return rule->configured || (class == ADDRESS_PUBLIC && !is_local_interface(address));
}

static bool add_literal(struct addresses *addresses, const char *text, uint16_t port)
{
    bool valid = address_parse(text, port, &addresses->items[addresses->count]);

    addresses->count += valid;
    return valid;
}

static int look_up(const struct endpoint *endpoint, struct addresses *addresses)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    AUTO_FREE char *port = xasprintf("%u", endpoint->port);
    struct addrinfo *first;
    int error = getaddrinfo(endpoint->host, port, &hints, &first);

    if (error)
        return error;
    for (const struct addrinfo *each = first; each; each = each->ai_next) {
        if (addresses->count < MAX_ADDRESSES && each->ai_addrlen <= sizeof(union address))
            memcpy(&addresses->items[addresses->count++], each->ai_addr, each->ai_addrlen);
    }
    freeaddrinfo(first);
    return 0;
}

int addresses_resolve(const struct endpoint *endpoint, struct addresses *addresses)
{
    *addresses = (struct addresses){0};
    if (add_literal(addresses, endpoint->host, endpoint->port))
        return 0;
    if (!host_is_loopback(endpoint->host))
        return look_up(endpoint, addresses);
    add_literal(addresses, "127.0.0.1", endpoint->port);
    add_literal(addresses, "::1", endpoint->port);
    return 0;
}

void addresses_filter(struct addresses *addresses, const struct net_rule *rule)
{
    size_t kept = 0;

    for (size_t i = 0; i < addresses->count; i++) {
        if (address_is_allowed(&addresses->items[i], rule))
            addresses->items[kept++] = addresses->items[i];
    }
    addresses->count = kept;
}
