/*
 * Raises events (view_events.h) for a change that the daemon makes to the view without a request,
 * such as a discard: it notes how some paths stand before the change, and compares afterwards.
 */
#pragma once

#include "daemon/daemon.h"

DEFINE_VEC(noted_path_vec, struct noted_path);

struct view_snapshot {
    struct daemon *daemon;
    struct noted_path_vec paths; /* sorted */
};

/* Notes these paths, and all that the session has touched beneath them. "" is the whole view. */
struct view_snapshot view_snapshot_take(struct daemon *daemon, const struct strvec *paths);
/* Queues an event for each noted path that differs now, and frees the snapshot. */
void view_snapshot_raise(struct view_snapshot *snapshot);
