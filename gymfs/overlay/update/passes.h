/* The passes that updates (update.h) are made of. Each needs an unfolded overlay. */
#pragma once

#include "overlay/node.h"
#include "overlay/update/update.h"

/* drop_merged.c: before and after a merge. */
int pass_detach(struct overlay *overlay, const struct update_step *step);
int pass_drop_merged(struct overlay *overlay, const struct update_step *step);
int pass_take_project_entry(struct overlay *overlay, const struct update_step *step);
int pass_take_project_mask(struct overlay *overlay, const struct update_step *step);

/* refresh_stat.c */
int pass_refresh_stat(struct overlay *overlay, const struct update_step *steps, size_t count);

/* unmerge.c, and restore_version.c for the version: before an undo. */
int pass_record_shown(struct overlay *overlay, const struct update_step *step);
int pass_detach_shown(struct overlay *overlay, const struct update_step *step);
/* It takes all steps at once, so that one sync does for many files. */
int overlay_hold_versions(struct overlay *overlay, const struct update_step *steps, size_t count);
int pass_restore_base(struct overlay *overlay, const struct update_step *step);
int pass_restore_origin(struct overlay *overlay, const struct update_step *step);

/* drop_changes.c: all entries are dropped first, so that no file is copied only to be dropped. */
int pass_drop_entries(struct overlay *overlay, const struct update_step *step);
int pass_restore_lower(struct overlay *overlay, const struct update_step *step);
/* Last, also in a yield: the kernel would not look again at a directory that is now abandoned. */
int pass_prune(struct overlay *overlay, const struct update_step *step);
