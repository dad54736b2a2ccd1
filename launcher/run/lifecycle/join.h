/* Whether a start finds its session running, and if so, how it gets in. */
#pragma once

#include "run/lifecycle/lifecycle.h"
#include "run/sandbox/join/join_group.h"

/*
 * Waits for the join lock of the session in `dir`. If the session is running, joins it: opens
 * `session` without its lock, and changes run->settings to those that hold there. Otherwise leaves
 * `session` NULL, for the caller to start. Logs its failures; join_group_leave() follows in any
 * case.
 */
int run_join(struct run *run, const char *dir, struct join_group *join_group,
             struct session **session);
