/*
 * A directory's link count is 2 and one for each subdirectory. Where host and session both have a
 * say, that is the project's count, plus the session's subdirectories, less those of the project
 * that are *masked* by a mask or an entry. The kernel asks after every change, so the masked ones
 * are remembered, and only the names that have changed since are looked at.
 */
#pragma once

#include "overlay/node.h"

/* For a directory whose node_stat() gave `st`. It drops the directory's abandoned entries. */
nlink_t nlink_dir_count(struct overlay *overlay, struct node *dir, const struct stat *st);
/* Call when `name` may have become, or ceased to be, a masked subdirectory. `dir` may be NULL. */
void nlink_dir_note(struct lower *dir, const char *name);
/* The same for all names. */
void nlink_dir_forget(struct lower *dir);
