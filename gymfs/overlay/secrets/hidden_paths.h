/*
 * The paths that a served view has left out, or shown in part, and that an edit or a commit on the
 * host may bring back. The kernel caches an absence, and has to be told. They are kept in a
 * registry, by their hash.
 */
#pragma once

#include "overlay/lower.h"

void withheld_add(struct table *withheld, const struct layer *layer, const char *path);
/* The host has changed `name`. */
void withheld_reconsider(struct table *withheld, struct layer *layer, struct source *dir,
                         const char *name);
void withheld_clear(struct table *withheld);
