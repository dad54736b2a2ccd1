#pragma once

#include "overlay/node.h"

/*
 * A renamed file is borrowed: it is still read from the project, and follows the host's edits. If
 * the host then deletes the original, git may have no copy. So a rename copies what git does not
 * hold into backups/, named by the lower path's id, and the file is read from there once it has to
 * be. A large file is only held open at first, so that its rename is as quick as any.
 *
 * Backups are bounded and not charged: nothing under the `large` patterns or in a git directory,
 * and in all no more than the session's limit on disk usage.
 */

/* For a file, or all files in a directory, that has just been renamed. */
void backups_keep(struct overlay *overlay, struct node *moved);
/* For a node whose origin is gone; -ENOENT unless a backup stands in. The caller closes it. */
int backup_open(struct overlay *overlay, const struct node *node, struct lower_status *seen);
/* Copies the files that are only held open. Call before anyone else reads the session. */
/* Removes the backups that no node borrows from any more, and adds up the rest. */
void backups_tidy(struct overlay *overlay);

/*
 * A file with several names in the project has a node for each. A name *leaves* the file when the
 * session deletes or changes it, and the others then count one link less.
 */

/* The link count of the names that have not left the file that was seen. */
nlink_t nlink_file_count(struct overlay *overlay, const struct lower_status *seen);
/* These two tell the observer that the file's other names may have another count. */
void nlink_file_note_leaving(struct overlay *overlay, const struct node *node);
void nlink_file_note_return(struct overlay *overlay, struct lower *lower);

/*
 * Some entries stand for no change: a directory that only led to changes, a file that was only
 * touched. When the host removes what such an entry shows, it must not linger, nor hide what the
 * host puts in its place.
 */

/* Returns whether the entry was one of those, and is now freed. */
bool prune_if_abandoned(struct overlay *overlay, struct dentry *entry);
void prune_dir(struct overlay *overlay, const struct node *dir);
/* The same for the entry at `path`, and those above it. */
void prune_path(struct overlay *overlay, const char *path);

/*
 * Restates each renamed directory as a directory that the session made, with each file renamed into
 * it. The view stays the same. Afterwards every directory's origin is at the directory's own path,
 * which is what lets review take paths one at a time. The exception is a renamed directory whose
 * origin cannot be read any more: it stays as it is, as the evidence of a conflict.
 */

int overlay_expand_redirects(struct overlay *overlay);
/* Whether the view shows something of the project under another name. */
bool overlay_has_moves(const struct overlay *overlay);
