/*
 * The container monitor stands in for init on the host, because a container's processes are the
 * engine's children and not gym's. It mounts the views, starts the container, and carries init's
 * messages (channel.h) and its terminal (console.h) both ways.
 */
#pragma once

#include "run/sandbox/rundir.h"
#include "run/spec/spec.h"

#define CONTAINER_MONITOR_SOCKET "steward" /* on the run directory */

struct container_monitor_args {
    const struct sandbox_spec *spec;
    const struct session *session;
    const struct rundir *rundir;
    const char *name;          /* the container's */
    const struct strvec *args; /* from engine_run_args() */
    const sigset_t *mask;
};

/*
 * The container monitor's whole life. Returns the command's status once the container is gone,
 * which it is soon after gym has closed `channel`. Logs its failures.
 */
int container_monitor_run(const struct container_monitor_args *monitor_args, int channel);
