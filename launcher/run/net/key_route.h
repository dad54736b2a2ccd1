/* Leads a connection from the sandbox to the session's key proxy (keys/key_proxy.h). */
#pragma once

#include "run/net/net_policy.h"
#include "session/session.h"

/*
 * If `target` has a credential, returns a socket that stands in for its server, and is
 * non-blocking. -ENOENT if it has none, and the policy admits it without.
 */
int key_route_open(const struct session *session, const struct net_policy *policy,
                   const struct endpoint *target);
