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

/* Giving paths back to the project: what the passes (passes.h) share. */

/* Makes the lower path nobody's origin. Whatever was moved away from it keeps its contents. */
int lower_clear_origin(struct overlay *overlay, struct lower *lower);
/* Writes a new mask, or with NULL none, in place of the lower path's. */
int lower_replace_mask(struct overlay *overlay, struct lower *lower, const struct mask *mask);
/* Both: the project's entry shows again. */
int lower_unmask(struct overlay *overlay, struct lower *lower);
/* Lets the project's directory show through `dir`, which has the same path. */
int dir_set_origin(struct overlay *overlay, struct node *dir, struct lower *lower, bool keep_mode);
/* Makes each directory above `path` that the project has show in the view, and adopt it. */
int unmask_parents(struct overlay *overlay, const char *path);
/* Removes the entry and its file in upper/. */
int dentry_drop(struct overlay *overlay, struct dentry *entry);
/* The same, and in that step it unmasks `beneath`. For `keep_as`, see removal_commit_keeping(). */
int dentry_drop_merged(struct overlay *overlay, struct dentry *entry, struct lower *beneath,
                       const char *keep_as);
/* Removes it, but keeps a directory that the project has too: someone may be working in it. */
int dentry_revert(struct overlay *overlay, struct dentry *entry);
/* The lower path at `path`, declared, so that it stays. */
struct lower *lower_at(struct overlay *overlay, const char *path);
struct lower *lower_at_entry(struct overlay *overlay, const struct dentry *entry);
