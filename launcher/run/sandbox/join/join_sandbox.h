/*
 * The sandbox of a command that joins a session. It is built from a spec of its own. Where the
 * session's views are mounted on the host, it takes copies of them. With a running sandbox it
 * shares five things: the views, the kept directories, /tmp, the network, and the user namespace
 * that owns them.
 *
 * The PID and mount namespaces are never shared. In one PID namespace, what already runs could open
 * the newcomer's terminal and read its environment through /proc, and the end of one command's
 * processes would be the end of the other's.
 */
#pragma once

#include "run/sandbox/cgroup.h"
#include "run/sandbox/join/join_group.h"
#include "run/spec/spec.h"

/*
 * For the first command, before its `init` drops its privileges: opens what is shared, and adds the
 * network's rules to the shared config.
 */
void join_sandbox_share(const struct sandbox_spec *spec, pid_t init, struct join_handles *handles,
                        json_t *shared_config);

/* Whether the command has joined a running sandbox, rather than only a view, or nothing. */
bool joins_sandbox(const struct join_group *group);
/* Marks in the spec what it takes over from the running session, if any. Logs its failures. */
int join_sandbox_prepare(struct join_group *group, struct sandbox_spec *spec);
/*
 * Stands in for namespaces_fork() if spec->joins_sandbox. It sends the shared mounts to init over
 * gym's `channel`, in the spec's order. Logs its failures.
 */
pid_t join_sandbox_fork(const struct join_group *group, const struct sandbox_spec *spec,
                        const struct cgroup *cgroup, int channel);
