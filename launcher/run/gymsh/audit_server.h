/* The process on the host that takes gymsh's reports. */
#pragma once

#include "session/session.h"

/*
 * Serves until SIGTERM, which the caller has blocked, and then takes the reports that are already
 * sent.
 */
void audit_server_run(int listener, const struct session *session, uint64_t max_timeout_ms);
