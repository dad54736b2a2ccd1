/*
 * A session's project is whatever directory lies at its path, for the view as for review. No event
 * tells that it, or one above it, was moved or made anew, so the daemon looks.
 */
#pragma once

#include "fs/daemon.h"

/*
 * Returns whether the layer has turned to another directory, which voids all that is cached. While
 * there is none at the path, it stays with the old one. Tells the user and the log of both.
 */
bool project_path_follow(struct daemon *daemon);
