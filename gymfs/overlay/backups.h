/*
 * A renamed file is borrowed: it is still read from the project, and follows the host's edits. If
 * the host then deletes the original, git may have no copy. So a rename copies what git does not
 * hold into backups/, named by the lower path's id, and the file is read from there once it has to
 * be. A large file is only held open at first, so that its rename is as quick as any.
 *
 * Backups are bounded and not charged: nothing under the `large` patterns or in a git directory,
 * and in all no more than the session's limit on disk usage.
 */
#pragma once

#include "overlay/node.h"

/* For a file, or all files in a directory, that has just been renamed. */
void backups_keep(struct overlay *overlay, struct node *moved);
/* For a node whose origin is gone; -ENOENT unless a backup stands in. The caller closes it. */
int backup_open(struct overlay *overlay, const struct node *node, struct lower_status *seen);
/* Copies the files that are only held open. Call before anyone else reads the session. */
void backups_finish(struct overlay *overlay);
/* Removes the backups that no node borrows from any more, and adds up the rest. */
void backups_tidy(struct overlay *overlay);
