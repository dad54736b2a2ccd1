/* The passes that amendments (update.h) are made of. Each needs an unfolded layer. */
#pragma once

#include "overlay/node.h"
#include "overlay/update/update.h"

/* drop_merged.c: before and after a merge. */
int layer_release(struct layer *layer, const struct amend_step *step);
int layer_settle(struct layer *layer, const struct amend_step *step);
int layer_yield_entry(struct layer *layer, const struct amend_step *step);
int layer_yield_cover(struct layer *layer, const struct amend_step *step);

/* refresh_stat.c */
int layer_follow(struct layer *layer, const struct amend_step *steps, size_t count);

/* unmerge.c, and restore_version.c for the version: before an undo. */
int layer_hold_shown(struct layer *layer, const struct amend_step *step);
int layer_disown_shown(struct layer *layer, const struct amend_step *step);
/* It takes all steps at once, so that one sync does for many files. */
int layer_hold_versions(struct layer *layer, const struct amend_step *steps, size_t count);
int layer_restore_base(struct layer *layer, const struct amend_step *step);
int layer_restore_origin(struct layer *layer, const struct amend_step *step);

/* drop_changes.c: all entries are dropped first, so that no file is copied only to be dropped. */
int layer_drop_entries(struct layer *layer, const struct amend_step *step);
int layer_restore(struct layer *layer, const struct amend_step *step);
/* Last, also in a yield: the kernel would not look again at a directory that is now abandoned. */
int layer_drop_abandoned(struct layer *layer, const struct amend_step *step);
