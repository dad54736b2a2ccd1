/*
 * PID 1 of the sandbox. It starts the command, reaps orphans, delivers gym's signals and keeps the
 * time limit, also while gym is suspended. When it exits, the kernel kills all that is left.
 */
#pragma once

#include "sandbox/plan.h"

#include <signal.h>

/*
 * Runs the command once gym says so, and returns the status to exit with. `mask` is from
 * job_block_signals().
 */
int init_run(const struct plan *plan, int channel, const sigset_t *mask);
