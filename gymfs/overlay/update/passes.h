/*
 * The passes that an update (update.h) is made of, and what they share. They all need
 * overlay_expand_redirects() to have run.
 */
#pragma once

#include "overlay/overlay_internal.h"
#include "overlay/update/update.h"

/* drop_merged.c: before and after a merge. */
int pass_copy_up_renamed(struct overlay *overlay, const struct update_step *step);
int pass_drop_merged(struct overlay *overlay, const struct update_step *step);
int pass_take_project_dentry(struct overlay *overlay, const struct update_step *step);
int pass_take_project_mask(struct overlay *overlay, const struct update_step *step);

/* refresh_stat.c */
int pass_refresh_stat(struct overlay *overlay, const struct update_step *steps, size_t count);

/* unmerge.c: before an undo. */
int pass_record_shown(struct overlay *overlay, const struct update_step *step);
int pass_detach_shown(struct overlay *overlay, const struct update_step *step);
int pass_restore_versions(struct overlay *overlay, const struct update_step *steps, size_t count);
int pass_restore_base(struct overlay *overlay, const struct update_step *step);
int pass_restore_origin(struct overlay *overlay, const struct update_step *step);

/* restore_lower.c: a discard, and the ways to give a path back to the project. */
int pass_drop_dentries(struct overlay *overlay, const struct update_step *step);
int pass_restore_lower(struct overlay *overlay, const struct update_step *step);
int pass_prune(struct overlay *overlay, const struct update_step *step);

/* Makes the lower path nobody's origin. Whatever was renamed away from it keeps its contents. */
int lower_clear_origin(struct overlay *overlay, struct lower *lower);
/* Replaces the lower path's mask and merge base. NULL leaves it without either. */
int lower_replace_mask(struct overlay *overlay, struct lower *lower, const struct mask *mask);
/* Makes the project's file at a masked lower path show again. `lower` may be NULL. */
int lower_unmask(struct overlay *overlay, struct lower *lower);
/* Lets the project's directory show through `dir`, which has the same path. */
int dir_set_origin(struct overlay *overlay, struct node *dir, struct lower *lower, bool keep_mode);
/* Lets each directory that the project has above `path` show in the view. */
int unmask_parents(struct overlay *overlay, const char *path);
/*
 * Removes the dentry and its file in upper/, and unmasks `lower` unless that is NULL, all in one
 * transaction. With `keep_as`, the file moves to that path in the session's directory.
 */
int dentry_drop(struct overlay *overlay, struct dentry *dentry, struct lower *lower,
                const char *keep_as);
/* Drops the dentry, unless it is a directory that the project has too: someone may be in it. */
int dentry_revert(struct overlay *overlay, struct dentry *dentry);
