/* IP addresses, and which of them an allowed name may lead to. Nothing here makes a connection. */
#pragma once

#include "run/net/net_policy.h"

#include <netinet/in.h>

enum {
    MAX_ADDRESSES = 16
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct addresses {
    union address items[MAX_ADDRESSES];
    size_t count;
};

enum address_class {
    ADDRESS_PUBLIC,
    ADDRESS_PRIVATE, /* the loopback, and networks that the internet does not route */
    ADDRESS_SPECIAL, /* link-local, a cloud's metadata service, multicast, reserved */
};

/* False unless `text` is an IPv4 or IPv6 address. */
bool address_parse(const char *text, uint16_t port, union address *address);
/* Whether the address lies in `range`: an address, or ADDRESS/BITS. False for any other text. */
bool address_is_in(const union address *address, const char *range);
/* An IPv6 address that carries an IPv4 one is of that one's class. */
enum address_class address_classify(const union address *address);
/*
 * Whether `rule` lets its host lead to `address`. A private address, and one of this machine's own,
 * needs a configured endpoint; a special one needs a rule that spells the address out.
 */
bool address_is_allowed(const union address *address, const struct net_rule *rule);

/*
 * The addresses of `endpoint`, in the order to try them. A loopback name never reaches the
 * resolver; any other may block. Returns 0 or getaddrinfo()'s error.
 */
int addresses_resolve(const struct endpoint *endpoint, struct addresses *addresses);
/* Drops the addresses that `rule` does not allow. */
void addresses_filter(struct addresses *addresses, const struct net_rule *rule);
