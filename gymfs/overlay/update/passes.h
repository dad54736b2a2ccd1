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

/* Whether the node has the bytes, or the target, that are in `file` in the session's directory. */
bool node_shows_file(struct overlay *overlay, struct node *node, const char *file);

/* drop_carried.c */

/*
 * Whether the project's file at the step's path, whose stat data is `base`, could be had again if
 * the user removed it: git has it, it was only built, or its backup could be linked to `keep_as`.
 */
bool carried_file_is_safe(struct overlay *overlay, struct node *node,
                          const struct update_step *step);
int pass_drop_carried(struct overlay *overlay, const struct update_step *step);

/* bring_edits.c */
int pass_bring_edits(struct overlay *overlay, const struct update_step *step);
int pass_rewrite(struct overlay *overlay, const struct update_step *step);
int pass_drop_moved_dirs(struct overlay *overlay, const struct update_step *step);

/* write_version.c: putting a step's version in the view. */

/* A version on its way from work/ to its name. */
struct staged_version {
    const struct update_step *step;
    char temp_name[32];
    struct stat wanted;
    int result; /* for the caller's use */
};

/* Versions that are in work/ at the same time need different numbers. */
struct staged_version version_begin(const struct overlay *overlay, const struct update_step *step,
                                    size_t number);
/* Writes the version to work/. The caller removes it there, if it is not published. */
int version_write(struct overlay *overlay, struct staged_version *version, bool durable);
/* Completes the transaction by giving the version its name, in a directory that is in upper/. */
int version_publish(struct txn *txn, struct view_name where, const struct staged_version *version,
                    struct lower *origin, struct attrs *attrs);
/* Removes a name. Unlike rmdir, this does not mind what the project has in a directory. */
int view_remove_name(struct overlay *overlay, struct view_name where, struct node *node);
/* Replaces `at` with its directory `name`, which is made if need be. */
int view_enter(struct overlay *overlay, struct node_ref *at, const char *name, mode_t mode);
/* Sets the empty `at` to the directory above `path`, and makes what is missing on the way. */
int view_enter_parents(struct overlay *overlay, struct node_ref *at, const char *path);

/* refresh_stat.c */
int pass_refresh_stat(struct overlay *overlay, const struct update_step *steps, size_t count);

/* unmerge.c: before an undo. */
int pass_record_shown(struct overlay *overlay, const struct update_step *steps, size_t count);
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
