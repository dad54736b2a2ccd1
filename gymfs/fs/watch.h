/*
 * Follows the host's edits, with one inotify watch for each project directory in use. The watch is
 * added before the directory is read, so no edit falls between. A directory that cannot have one
 * gets short timeouts instead (reply.h): that costs speed and nothing else.
 */
#pragma once

#include "fs/daemon.h"

void watch_start(struct daemon *daemon);
/* Hands the kernel's notifier all that has happened so far. */
void watch_drain(struct daemon *daemon);
void watch_stop(struct daemon *daemon);
