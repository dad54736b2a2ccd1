/*
 * The monitor is gym's side of a running sandbox. It starts what serves the sandbox from the host,
 * passes signals both ways, and tells how the run ended.
 *
 *   gym ─┬─ gymfs                 one for each view (gymfs_mounts.h)
 *        ├─ gateway               (gateway.h)
 *        └─ init ── command       (init.h)
 *
 * A backend forks init between monitor_begin() and monitor_watch().
 */
#pragma once

#include "lib/process.h"
#include "run/net/gateway.h"
#include "run/sandbox/cgroup.h"
#include "run/sandbox/job_control.h"
#include "run/sandbox/join/join_group.h"
#include "run/spec/spec.h"

struct run_result {
    int status; /* for gym to exit with */
    bool started;
    bool timed_out;
    bool stopped; /* by gym stop */
    bool view_failed;
    bool interrupted; /* Ctrl-C on the terminal ended the command */
};

#define RUN_FAILED ((struct run_result){.status = STATUS_FAILED})

/* What a backend runs beside the sandbox, on its views. The functions log their failures. */
struct companion {
    int (*start)(void *context, pid_t init); /* init has its root, and still its privileges */
    int (*end)(void *context);               /* the sandbox is gone; a failure fails the run */
    void *context;
    int alarm; /* becomes readable if the command is to be ended */
};

struct monitor {
    /* The backend sets these, and the first part of `views`. */
    const struct sandbox_spec *spec;
    struct join_group *join_group;
    const char *view_path;             /* where init has the project's view; or NULL */
    const struct companion *companion; /* or NULL */
    struct gymfs_mounts views;

    pid_t init;
    int channel;
    int inits_channel; /* the channel's other end, until init has it */
    int signals;
    bool serves_view; /* this command has started the daemon of the project's view */
    int view_fd;      /* the project's view, until the command starts; or -1 */
    int view_owner;   /* see MESSAGE_VIEW_OWNER; or -1 */
    bool view_left_early;
    bool was_alarmed;
    struct cgroup cgroup; /* for the backend to fork init into */
    struct limit_hits hits;
    struct gateway gateway;
    int abort_status; /* not 0 if gym itself has cut the start short */
    struct job_control job;
    struct run_result result;
};

/* Logs its failures. monitor_end() follows in any case. */
int monitor_begin(struct monitor *monitor);
/* Serves init until it is gone. Returns whether init exited by itself rather than by a signal. */
bool monitor_watch(struct monitor *monitor, pid_t init);
/* Leaves the join group, and waits for the daemons. The views must be unmounted by now. */
struct run_result monitor_end(struct monitor *monitor);
