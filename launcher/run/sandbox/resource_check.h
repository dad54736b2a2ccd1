/*
 * init's checks of the command's memory and tasks. Where no cgroup bounds them (cgroup.h), these
 * are what keeps the limits. They look at /proc the more often the nearer a limit is, so a limit
 * can be passed for a moment.
 *
 * RLIMIT_AS and RLIMIT_DATA are of no use here: runtimes reserve far more than they touch, and both
 * count each process alone.
 */
#pragma once

#include "run/sandbox/cgroup.h"

struct resource_check {
    /* The caller sets these. */
    struct resource_limits limits;
    bool has_pid_namespace;
    pid_t command;

    int64_t next_ms;
    int64_t full_since_ms; /* since when no task can be started; 0 if one can */
    uint64_t file_bytes;   /* in memory, at the last check */
    struct limit_hits hits;
};

/*
 * Makes the kernel refuse more tasks. Only for a process in a user namespace of the sandbox's own.
 */
void resource_check_cap_tasks(struct resource_limits limits);
/* Kills what has passed a limit, if a check is due. Returns the milliseconds to the next, or -1. */
int resource_check_run(struct resource_check *check);
/* Call when the command has exited. Notes whether what it has left fills the limit on tasks. */
void resource_check_finish(struct resource_check *check);
