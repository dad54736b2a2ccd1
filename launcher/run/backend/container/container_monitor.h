/*
 * The steward stands in for init on the host, because a container's processes are the engine's
 * children and not gym's. It mounts the views, starts the container, and carries init's messages
 * (channel.h) and its terminal (console.h) both ways.
 */
#pragma once

#include "run/sandbox/rundir.h"
#include "run/spec/spec.h"

#define STEWARD_SOCKET "steward" /* on the stage */

struct commission {
    const struct plan *plan;
    const struct session *session;
    const struct stage *stage;
    const char *name;       /* the container's */
    const struct vec *args; /* from container_command() */
    const sigset_t *mask;
};

/*
 * The steward's whole life. Returns the command's status once the container is gone, which it is
 * soon after gym has closed `channel`. Logs its failures.
 */
int steward_run(const struct commission *commission, int channel);
