#include "run/net/closed_ports.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "run/net/netns_helper.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <string.h>

enum {
    /* A scan of all ports must not make the gateway read the host's table for each. */
    TABLE_LIFETIME_MS = 100,
    MAX_BATCH = 256,
};

DEFINE_VEC(address_vec, union address);

static atomic_bool ignored[UINT16_MAX + 1];

void closed_ports_ignore(uint16_t port)
{
    ignored[port] = true;
}

/* Only IPv4 hands a raw socket the IP header, which in a reset has no options. */
static unsigned tcp_offset(int family)
{
    return family == AF_INET ? sizeof(struct iphdr) : 0;
}

/* The answer to a SYN for a closed port is the only reset with ACK and the sequence number 0. */
int closed_ports_open(int family)
{
    const unsigned flags_offset = 13;
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, tcp_offset(family) + flags_offset),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_RST | TH_ACK, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, tcp_offset(family) + offsetof(struct tcphdr, th_seq)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT16_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog filter = {LENGTH(code), code};
    AUTO_CLOSE int fd = netns_helper_raw_socket(family);

    if (fd < 0)
        return fd;
    if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) < 0)
        return negative_errno();
    return take_fd(&fd);
}

/* A line is "N: ADDRESS:PORT PEER:PORT STATE ...", with an address as 32-bit words in hex. */
static union address *parse_server(const char *line, int family)
{
    const char *at = strchr(line, ':');
    union address address = {.any.sa_family = (sa_family_t)family};
    uint32_t *words =
        family == AF_INET ? &address.v4.sin_addr.s_addr : address.v6.sin6_addr.s6_addr32;
    char *end = NULL;

    if (!at)
        return NULL;
    at += strlen(": ");
    for (size_t i = 0; i < (family == AF_INET ? 1 : 4); i++, at += 2 * sizeof *words) {
        AUTO_FREE char *word = xstrndup(at, 2 * sizeof *words);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    address.v4.sin_port = htons((uint16_t)strtoul(at + 1, &end, 16));
    if (strtoul(strchrnul(end + 1, ' '), NULL, 16) != TCP_LISTEN)
        return NULL;
    return xmemdup(&address, sizeof address);
}

/* The kernel lists the listening sockets first, so the rest need not be read. */
static void read_table(pid_t pid, int family, struct address_vec *servers)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/net/%s", pid, family == AF_INET ? "tcp" : "tcp6");
    AUTO_FREE char *line = NULL;
    FILE *table = fopen(path, "re");
    size_t size = 0;

    if (!table)
        return;
    bool has_heading = getline(&line, &size, table) > 0;
    for (union address *server;
         has_heading && getline(&line, &size, table) > 0 && (server = parse_server(line, family));)
        vec_push(servers, server);
    fclose(table);
}

static void read_servers(pid_t pid, struct address_vec *servers)
{
    vec_free_items(servers);
    read_table(pid, AF_INET, servers);
    read_table(pid, AF_INET6, servers);
}

/* As a rule would name it: 127.0.0.1, ::1 and "any address" are all "localhost". */
static struct endpoint endpoint_of(const union address *address)
{
    struct endpoint endpoint = {.port = ntohs(address->v4.sin_port)};
    const struct in6_addr *v6 = &address->v6.sin6_addr;

    if (address->any.sa_family == AF_INET)
        inet_ntop(AF_INET, &address->v4.sin_addr, endpoint.host, sizeof endpoint.host);
    else if (IN6_IS_ADDR_V4MAPPED(v6))
        inet_ntop(AF_INET, &v6->s6_addr32[3], endpoint.host, sizeof endpoint.host);
    else
        inet_ntop(AF_INET6, v6, endpoint.host, sizeof endpoint.host);
    return endpoint_as_forwarded(&endpoint);
}

static bool has_server(const struct address_vec *servers, const struct endpoint *target)
{
    VEC_EACH (const union address *, server, servers) {
        if (ntohs(server->v4.sin_port) != target->port)
            continue;
        bool is_anywhere = address_is_in(server, "0.0.0.0") || address_is_in(server, "::");
        if (is_anywhere || strcmp(endpoint_of(server).host, target->host) == 0)
            return true;
    }
    return false;
}

static void on_refused(const struct endpoint *target, struct host_log *host_log)
{
    static struct address_vec on_host;
    static int64_t valid_until;
    AUTO_OWNED struct address_vec in_sandbox = {0};

    if (ignored[target->port])
        return;
    if (monotonic_ms() >= valid_until) {
        read_servers(getpid(), &on_host);
        valid_until = monotonic_ms() + TABLE_LIFETIME_MS;
    }
    if (!has_server(&on_host, target))
        return;
    closed_ports_ignore(target->port);
    /* A client may try ::1 before it finds the sandbox's own server on 127.0.0.1. */
    read_servers(netns_helper_pid(), &in_sandbox);
    if (!has_server(&in_sandbox, target))
        host_log_add(host_log, target, REFUSED_UNLISTED);
}

void closed_ports_read(int fd, struct host_log *host_log)
{
    for (size_t i = 0; i < MAX_BATCH; i++) {
        unsigned char packet[sizeof(struct iphdr) + sizeof(struct tcphdr)] = {0};
        union address source = {0};
        if (recvfrom(fd, packet, sizeof packet, 0, &source.any, &(socklen_t){sizeof source}) < 0)
            return;
        memcpy(&source.v4.sin_port, packet + tcp_offset(source.any.sa_family), sizeof(in_port_t));
        struct endpoint target = endpoint_of(&source);
        on_refused(&target, host_log);
    }
}
