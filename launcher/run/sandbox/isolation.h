/* The steps that isolate a process, in order. The first four log their failures. */
#pragma once

#include "run/sandbox/cgroup.h"
#include "run/spec/spec.h"

#include <sys/types.h>

/*
 * Like fork(), but the child is PID 1 of new namespaces, with every capability in them. With
 * spec->joins_sandbox it keeps the caller's user namespace, and is the caller's sibling. `cgroup`
 * may be NULL.
 */
pid_t namespaces_fork(const struct sandbox_spec *spec, const struct cgroup *cgroup);
/* Maps the user's own ids and no others, sets the host name, and raises the loopback. */
int namespaces_setup(const struct sandbox_spec *spec);
/*
 * Moves this process into the spec's root and its start directory. Meanwhile it sends each view's
 * descriptor over `channel`, and waits for a daemon to answer on it.
 */
int rootfs_enter(const struct sandbox_spec *spec, int channel);
/* Leaves no capability and no way to regain one, and calls seccomp_install(). */
int drop_privileges(void);
/* Installs the filter for this process and all that it starts. Needs no_new_privs. */
int seccomp_install(void);
