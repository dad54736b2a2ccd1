/*
 * The walls of process mode, in the order in which they go up:
 *
 *   namespaces_fork()        New namespaces. The child is their PID 1, with every capability in
 * them. namespaces_setup()     The user's own ids, and no others; a host name; a loopback.
 *   (rootfs.h)        A root of its own.
 *   drop_privileges()        No capability, no way to regain one, and fewer calls (seccomp.h).
 *
 * Directory mode has only the last. Each logs its failures.
 */
#pragma once

#include "run/spec/spec.h"

#include <sys/types.h>

/* Like fork(), with a negative errno. A guest's init is a sibling of the caller (join_sandbox.h).
 */
pid_t namespaces_fork(const struct sandbox_spec *spec);
/* The ids are those from before namespaces_fork(). */
int namespaces_setup(const struct sandbox_spec *spec, uid_t uid, gid_t gid);
int drop_privileges(void);
