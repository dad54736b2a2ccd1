/*
 * init is the command's parent: PID 1 of the sandbox in process mode, and a subreaper (proc_tree.h)
 * where there is no PID namespace. It starts the command, reaps orphans, delivers gym's signals,
 * serves the streams (streams.h) and keeps the limits on time, memory and tasks, also while gym is
 * suspended.
 */
#pragma once

#include "run/spec/spec.h"

#include <signal.h>

struct init_options {
    bool has_pid_namespace;
    bool has_user_namespace;    /* which holds nothing but the session's commands */
    const char *cgroup_dir;     /* of a cgroup that gym cannot see; or NULL */
    bool drops_privileges;      /* in the command alone, because init still needs its own */
    bool passes_files;          /* a file on a standard stream goes to the command as it is */
    const char *not_found_hint; /* follows "not found" in a message; may be NULL */
};

/* Closes all descriptors but the standard streams and these two; `other_fd` may be -1. Logs. */
int init_begin(int channel, int other_fd);
/*
 * Runs the command once gym says so, and returns the status to exit with. `mask` is from
 * job_block_signals().
 */
int init_run(const struct sandbox_spec *spec, const struct init_options *options, int channel,
             const sigset_t *mask);
