/*
 * Some entries stand for no change: a directory that only led to changes, a file that was only
 * touched. When the host removes what such an entry shows, it must not linger, nor hide what the
 * host puts in its place.
 */
#pragma once

#include "overlay/node.h"

/* Returns whether the entry was one of those, and is now freed. */
bool drop_if_abandoned(struct layer *layer, struct entry *entry);
void drop_abandoned_in(struct layer *layer, const struct node *dir);
/* The same for the entry at `path`, and those above it. */
void drop_abandoned_along(struct layer *layer, const char *path);
