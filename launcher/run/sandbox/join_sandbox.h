/*
 * The sandbox of a command that joins a session in process mode. It is built from a spec of its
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
 * For the first command, while its `init` waits short of drop_privileges(): opens what is shared,
 * and adds the network's rules to the shared config.
 */
void join_sandbox_share(const struct sandbox_spec *spec, pid_t init, struct handles *handles,
                        json_t *shared_config);

/* Marks what is shared in the spec, whose join group has joined. Logs its failures. */
int join_sandbox_mark_shared(struct sandbox_spec *spec);
/*
 * Stands in for namespaces_fork(). It sends the shared mounts to init over gym's `channel`, in the
 * spec's order. Logs its failures.
 */
pid_t join_sandbox_fork(const struct sandbox_spec *spec, int channel);
