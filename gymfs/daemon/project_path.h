/*
 * A session's project is whatever directory lies at its path, for the view as for review. The
 * watcher has this looked at when that directory, or one above it, may have been moved or made
 * anew.
 */
#pragma once

#include "daemon/daemon.h"

/*
 * Returns whether the overlay has turned to another directory, which voids all that is cached.
 * While there is none at the path, it stays with the old one. Tells the user and the log of both.
 */
bool project_path_follow(struct daemon *daemon);
