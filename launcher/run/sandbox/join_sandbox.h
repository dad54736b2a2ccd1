/*
 * The sandbox of a command that joins a session in process mode. It is built from a plan of its
 * own, and shares five things with the first command's: the views, the kept directories, /tmp, the
 * network, and the user namespace that owns them.
 *
 * The PID and mount namespaces are not shared. In one PID namespace, what already runs could open
 * the newcomer's terminal and read its environment through /proc, and the end of one command's
 * processes would be the end of the other's.
 */
#pragma once

#include "lib/json.h"
#include "run/sandbox/join_server.h"
#include "run/spec/spec.h"

/*
 * For the first command, while its `init` waits short of confine_seal(): opens what is shared, and
 * adds the network's rules to the terms.
 */
void guest_provide(const struct plan *plan, pid_t init, struct handles *handles, json_t *terms);

/* Marks what is shared in the plan, whose company has joined. Logs its failures. */
int guest_plan(struct plan *plan);
/*
 * Stands in for confine_fork(). It sends the shared mounts to init over gym's `channel`, in the
 * plan's order. Logs its failures.
 */
pid_t guest_fork(const struct plan *plan, int channel);
