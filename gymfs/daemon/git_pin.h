/*
 * git's state must move as one. With an index of the session's and a HEAD that follows the host,
 * the agent's next commit would revert the user's. So the session's first write in a git directory
 * takes a copy of HEAD, the index, the refs and their logs, and stops following the host there.
 * Objects stay live (git_objects.h), and the user's later commits appear as uncommitted edits.
 */
#pragma once

#include "daemon/daemon.h"

/* Call before `name` is made in `dir`; every write of git's starts so. May refuse, or park. */
int git_pin_before(struct daemon *daemon, struct node *dir, const char *name);
