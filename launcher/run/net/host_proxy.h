/*
 * A sandbox on the host's own network has no use for a proxy, unless it has credentials: their
 * requests must still pass the key proxy. So then the gateway listens on the host's loopback, and
 * admits every host, but only this user.
 */
#pragma once

#include "run/net/net_policy.h"

/* Takes a free port for the policy, before the sandbox's variables name it. Logs its failures. */
int host_proxy_open(struct net_policy *policy);
/* Whether the other end of a TCP connection on the loopback belongs to this user. */
bool host_proxy_admits(int client);
