/* Whether a start finds its session running, and if so, how it gets in. */
#pragma once

#include "run/lifecycle/lifecycle.h"
#include "run/sandbox/join_group.h"

/*
 * Waits for the gate of the session in `dir`. If the session is running, joins it: opens `session`
 * without its lock, and changes run->settings to those that hold there. Otherwise leaves `session`
 * NULL, for the caller to start. Logs its failures; company_leave() follows in any case.
 */
int run_join(struct run *run, const char *dir, struct company *company, struct session **session);
