/*
 * The paths that a served view has left out, or shown in part, and that an edit or a commit on the
 * host may bring back. The kernel caches an absence, and has to be told. They are kept in a
 * id map, by their hash.
 */
#pragma once

#include "overlay/lower.h"

void hidden_paths_add(struct table *withheld, const struct overlay *overlay, const char *path);
/* The host has changed `name`. */
void hidden_paths_reconsider(struct table *withheld, struct overlay *overlay, struct lower *dir,
                             const char *name);
void hidden_paths_clear(struct table *withheld);
