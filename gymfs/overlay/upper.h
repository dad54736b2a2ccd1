/*
 * The tree of written files. They all belong to the daemon's user, who can always read and write
 * them and who never gets a set-id file: where the view shows otherwise, that is in the journal.
 */
#pragma once

#include "overlay/node.h"

static inline mode_t upper_mode(mode_t mode)
{
    return (mode & ACCESSPERMS) | (S_ISDIR(mode) ? S_IRWXU : S_IRUSR | S_IWUSR);
}

/* Adds to `attrs` whatever a file in upper/ cannot carry of this mode and owner. */
void upper_attr_overrides(const struct overlay *overlay, const struct stat *wanted,
                          struct attrs *attrs);

/*
 * For a node that is in upper/. The descriptor stays the overlay's, and is good until some hundred
 * others have been used. It is O_PATH for all but regular files.
 */
int upper_fd(struct overlay *overlay, struct node *node);
/* The inode number of `name` in the directory's counterpart, or 0 if there is none. */
int upper_ino(struct overlay *overlay, struct node *dir, const char *name, uint64_t *ino);
/* Makes a file of any type, and returns a descriptor as upper_fd() would, for the caller. */
int upper_make(int dir_fd, const char *name, const struct stat *wanted, const char *target);
