/*
 * The walls of process mode, in the order in which they go up:
 *
 *   confine_fork()        New namespaces. The child is their PID 1, with every capability in them.
 *   confine_furnish()     The user's own ids, and no others; a host name; a loopback.
 *   (rootfs.h)        A root of its own.
 *   confine_seal()        No capability, no way to regain one, and fewer calls (seccomp.h).
 *
 * Directory mode has only the last. Each logs its failures.
 */
#pragma once

#include "run/spec/spec.h"

#include <sys/types.h>

/* Like fork(), with a negative errno. A guest's init is a sibling of the caller (join_sandbox.h).
 */
pid_t confine_fork(const struct plan *plan);
/* The ids are those from before confine_fork(). */
int confine_furnish(const struct plan *plan, uid_t uid, gid_t gid);
int confine_seal(void);
