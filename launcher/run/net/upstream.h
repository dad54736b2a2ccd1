/* The user's own proxy, through which the gateway reaches the outside. */
#pragma once

#include "run/net/net_policy.h"

struct upstream_proxy {
    struct endpoint endpoint;
    char *authorization; /* a whole header line, or "" */
};

#define AUTO_UPSTREAM_PROXY AUTO(upstream_proxy_clear)

/* The proxy's URL for a tunnel or a plain request to `target`; NULL to connect directly. */
const char *upstream_choose(const struct net_upstream *upstream, const struct endpoint *target,
                            bool tunnel);
/* [http://][NAME[:PASSWORD]@]HOST[:PORT]. False for any other kind of proxy. */
bool upstream_proxy_parse(const char *text, struct upstream_proxy *proxy);
void upstream_proxy_clear(struct upstream_proxy *proxy);
