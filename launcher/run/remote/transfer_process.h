/*
 * Starts gym-transfer (transfer_client.h), which handles all that comes from a remote sandbox. It
 * is confined like the local sandbox, whose mounts it shares. But it has no network, and processes
 * of its own: so the agent cannot reach it, and it keeps the views for a last fetch.
 */
#pragma once

#include "run/remote/remote_lease.h"

/*
 * Takes the lease's two descriptors. Call it while `init` has its root, and has yet to drop its
 * privileges. The caller has one thread. Logs its failures.
 */
int transfer_process_start(const struct session *session, const struct sandbox_spec *spec,
                           pid_t init, struct remote_lease *lease);
