/*
 * Follows the user's edits, with one inotify watch for each project directory in use. The watch is
 * added before the directory is read, so no edit falls between. A directory that cannot have one,
 * or lies on a file system where it would miss edits, gets short timeouts instead (reply.h): that
 * costs speed and nothing else.
 */
#pragma once

#include "daemon/daemon.h"

enum {
    PROJECT_CHECK_MS = 500
};

void watch_start(struct daemon *daemon);
/* Reads the events that have come so far, and queues their invalidations. */
void watch_drain(struct daemon *daemon);
/* Notices that the project as a whole was moved or replaced. */
void watch_check_project(struct daemon *daemon);
/* Whether watch_check_project() is due every PROJECT_CHECK_MS, as no event would report a move. */
bool watch_needs_checks(const struct daemon *daemon);
void watch_stop(struct daemon *daemon);
