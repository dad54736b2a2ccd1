/*
 * gym's side of a run, in every mode. A mode forks init (init.h) between the first two calls.
 *
 *   gym ─┬─ gymfs                 one for each view (gymfs_mounts.h)
 *        ├─ gateway               (gateway.h)
 *        └─ init ── command
 */
#pragma once

#include "run/net/gateway.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/sandbox/job_control.h"
#include "run/sandbox/run_result.h"

struct monitor {
    const struct sandbox_spec *spec;
    const struct session *session;
    pid_t init;
    int channel;
    int inits_channel; /* the other end, until init has it */
    int signals;
    struct gymfs_mounts views;
    bool view_left_early;
    struct gateway gateway;
    int abort_status; /* not 0: gym itself has cut the start short */
    struct job job;
    struct run_result result;
};

/* Logs its failures. monitor_end() follows in any case. */
int monitor_begin(struct monitor *monitor, const struct sandbox_spec *spec,
                  const struct session *session);
/* Serves init until it is gone. Returns whether it exited by itself rather than by a signal. */
bool monitor_watch(struct monitor *monitor, pid_t init);
/* Waits for the daemons, so the views must be unmounted by now. */
struct run_result monitor_end(struct monitor *monitor);
