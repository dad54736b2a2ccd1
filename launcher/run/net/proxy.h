/* The HTTP proxy that the sandbox's programs find in their environment. */
#pragma once

#include "run/net/host_log.h"
#include "run/net/net_policy.h"

/* Serves one connection to its end: a tunnel, or a single plain request. */
void proxy_serve(int client, const struct net_policy *policy, struct host_log *host_log);
/* Tells a client that there is no room for it. Does not wait. */
void proxy_reject_busy(int client);
