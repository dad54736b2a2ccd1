/*
 * Some entries stand for no change: a directory that only led to changes, a file that was only
 * touched. When the host removes what such an entry shows, it must not linger, nor hide what the
 * host puts in its place.
 */
#pragma once

#include "overlay/node.h"

/* Returns whether the entry was one of those, and is now freed. */
bool prune_if_abandoned(struct overlay *overlay, struct dentry *entry);
void prune_dir(struct overlay *overlay, const struct node *dir);
/* The same for the entry at `path`, and those above it. */
void prune_path(struct overlay *overlay, const char *path);
