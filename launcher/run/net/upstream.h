/* The user's own proxy, through which the gateway reaches the outside. */
#pragma once

#include "run/net/net_policy.h"

/* The proxy's URL for a tunnel or a plain request to `target`; NULL to connect directly. */
const char *upstream_choose(const struct net_upstream *upstream, const struct endpoint *target,
                            bool tunnel);
/*
 * Reads [http://][NAME[:PASSWORD]@]HOST[:PORT]. Returns the header line that logs in there, or "",
 * for the caller to free. NULL for any other kind of proxy.
 */
char *upstream_parse(const char *text, struct endpoint *proxy);
