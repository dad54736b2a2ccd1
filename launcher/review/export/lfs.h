/*
 * Git LFS keeps a file's bytes in a store beside git's objects, and commits only a pointer to them.
 * gym fills the destination's store itself, so no filter runs on what a session wrote.
 */
#pragma once

#include "review/export/repo_export.h"

/* Whether gym can do the work of the destination's filter of this name. */
bool lfs_is_filter(const struct dest_repo *dest, const char *filter);
/* Stores the file as `git add` would, and appends what it would commit. Logs its failures. */
int lfs_clean(const struct dest_repo *dest, int fd, struct buf *pointer);
/* Stores the LFS objects that the session wrote, each after a check. Logs its failures. */
int lfs_bring_objects(const struct repo_export *export);
