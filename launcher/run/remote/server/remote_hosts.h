/* The allowed hosts, as a cloud's network policy can have them. */
#pragma once

#include "lib/json.h"
#include "session/session.h"

/*
 * Appends the hosts of `entries`, which are values of --allow-host, and of those that the session
 * remembers. A cloud knows no ports, and reaches neither this machine nor the user's mirrors. So a
 * preset stands for its public hosts, and the loopback is left out.
 */
void remote_hosts_list(const json_t *entries, const struct session *session, struct strvec *hosts);
