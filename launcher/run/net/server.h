/*
 * The gateway's work. Each connection has a thread, so that a slow name look-up or a stalled peer
 * holds up nobody else.
 */
#pragma once

#include "run/net/listeners.h"
#include "run/net/net_policy.h"
#include "session/session.h"

/*
 * Serves the listeners (listeners.h) until `keepalive_fd` is readable, and gives the open
 * connections a moment to finish. Threads may remain, so the process must exit then.
 */
void server_run(const struct net_policy *policy, const struct session *session,
                const struct listener_vec *listeners, int keepalive_fd);
