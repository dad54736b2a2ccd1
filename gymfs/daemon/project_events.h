/*
 * Turns the project's inotify events into the view's (view_events.h). A name that the session has
 * covered, or that the view hides, gets none.
 */
#pragma once

#include "daemon/view_events.h"

#include <sys/inotify.h>

DEFINE_VEC(departure_vec, struct departure);

struct project_events {
    /* Nodes that the view has lost, until the event that says why. */
    struct table departures;
    struct departure *rename; /* an IN_MOVED_FROM that waits for its IN_MOVED_TO, or NULL */
    uint32_t cookie;
    int64_t due_ms; /* when to stop waiting for both */
};

/* Call before a node leaves the view because the user has removed, moved or replaced its file. */
void project_events_note_leaving(struct daemon *daemon, struct node *node);
/* Call when a node that had this name has followed the user's rename. */
void project_events_note_moved(struct daemon *daemon, struct view_name from, struct node *node);
/* Call once the view has taken in the event, which happened in the origin of `dir`. */
void project_events_add(struct daemon *daemon, struct node *dir, const struct inotify_event *event);
/* Queues events for whatever has changed since this time, when the project's own were lost. */
void project_events_recover(struct daemon *daemon, time_t since);
/* Does what is due. Returns the milliseconds until more is, or -1. */
int project_events_advance(struct daemon *daemon);
/* Stops waiting, and queues what is known. */
void project_events_flush(struct daemon *daemon);
