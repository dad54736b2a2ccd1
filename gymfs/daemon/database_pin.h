/*
 * A database and its side files (sqlite_files.h) are copied together, at the first write to one
 * of them. From then on the view shows none of the host's.
 */
#pragma once

#include "daemon/daemon.h"

/* Call before `file` is written, or truncated. May refuse, or park. */
int database_pin_before(struct daemon *daemon, struct node *file);
