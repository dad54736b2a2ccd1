/*
 * gym-remote's side of a lease (remote_lease.h). When the last one ends, however that happens, it
 * has the last changes fetched, deletes or keeps the sandbox, and exits.
 */
#pragma once

#include "lib/json.h"
#include "session/session.h"

/* Returns when the lease has ended. `transfer` is the channel to gym-transfer. */
void lease_serve(int client, const json_t *request, const struct session *session, int transfer);
/* Has each gym end its command, and show these messages. Returns whether there was any. */
bool leases_end_runs(const char *messages);
/* Exits unless there is a lease: the gym that started this may have been killed at once. */
void leases_exit_if_none(void);
/* Applies the hosts that the session remembers now. Logs its failures. */
int leases_reload_hosts(void);
