/*
 * Follows the host's edits, with one inotify watch for each project directory in use. The watch is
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
/* Hands the kernel's notifier all that has happened so far. */
void watch_drain(struct daemon *daemon);
/* Notices that the project as a whole was moved or replaced. */
void watch_check_project(struct daemon *daemon);
/* Whether no event would tell of that, so that it must be called every PROJECT_CHECK_MS. */
bool watch_needs_checks(const struct daemon *daemon);
void watch_stop(struct daemon *daemon);
