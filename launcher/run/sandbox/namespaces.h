/*
 * The steps that isolate a process. It calls them in this order, and enters a root of its own
 * (rootfs.h) before the last. Each logs its failures.
 */
#pragma once

#include "run/spec/spec.h"

#include <sys/types.h>

/*
 * Like fork(), but the child is PID 1 of new namespaces, with every capability in them. With
 * spec->joins_sandbox it keeps the caller's user namespace, and is the caller's sibling.
 */
pid_t namespaces_fork(const struct sandbox_spec *spec);
/* Maps the user's own ids and no others, sets the host name, and raises the loopback. */
int namespaces_setup(const struct sandbox_spec *spec);
/* Leaves no capability and no way to regain one, and installs the seccomp filter. */
int drop_privileges(void);
