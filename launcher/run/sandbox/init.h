/*
 * The command's parent: PID 1 of the sandbox in process mode, and otherwise a subreaper
 * (proc_tree.h). It starts the command, reaps orphans, delivers gym's signals, serves its streams
 * (streams.h) and keeps the time limit, also while gym is suspended.
 */
#pragma once

#include "run/spec/spec.h"

#include <signal.h>

/* Leaves this process with its standard streams and these two; `other_fd` may be -1. Logs. */
int init_begin(int channel, int other_fd);
/*
 * Runs the command once gym says so, and returns the status to exit with. `mask` is from
 * job_block_signals().
 */
int init_run(const struct sandbox_spec *spec, int channel, const sigset_t *mask);
