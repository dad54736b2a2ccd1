/*
 * The bytes that a project file had when the session changed or replaced it, in bases/. With them,
 * review can tell the session's edits from the host's. Without them it still sees a conflict, from
 * the mask's stat data, so keeping a base is never worth failing for.
 *
 * They are bounded and not charged: one for each project path at most, only text files of up to
 * 16 MiB that may be lower path, and in all no more than the session's limit on disk usage.
 */
#pragma once

#include "overlay/node.h"

enum {
    MAX_BASE_SIZE = 16 << 20
};

/* False for what was only built or installed: under `large`, untracked, and from before the
 * session. */
bool may_be_source(struct overlay *overlay, const char *path, const struct stat_data *file);

/* If the lower path is masked, has no base yet, and the host has not changed it since. */
void merge_base_keep(struct overlay *overlay, struct lower *lower);
/* The same for the project's entry at the path where the view has just made a name. */
void merge_base_keep_at(struct overlay *overlay, const struct node *dir, const char *name);
/* These keep `remake` true, in the mask of the project's entry at the path of that name. */
void merge_base_note_removal(struct overlay *overlay, struct node *dir, const char *name,
                             struct node *file);
void merge_base_note_remake(struct overlay *overlay, struct node *dir, const char *name);
void merge_base_note_refusal(struct overlay *overlay, const struct node *dir, const char *name);
/* Call when a written file is read: `git stash pop` may have taken a checkout back. */
void merge_base_note_read(struct overlay *overlay, struct node *file);
/* Gives a masked lower path that has no base the bytes of `file`, in the session's folder. */
void merge_base_keep_file(struct overlay *overlay, struct lower *lower, const char *file);
/* -ENODATA if there is none; -EUCLEAN if it is not what was kept. */
int merge_base_read(const struct overlay *overlay, const struct lower *lower, struct buf *out);
/* Call once `old`, the lower path's former mask, has been replaced. */
void merge_base_drop(struct overlay *overlay, const struct lower *lower, const struct mask *old);
/*
 * The same, but the file is left to merge_bases_tidy(), or goes with the session. On some disks, to
 * free the bases costs more than all the rest of a merge.
 */
void merge_base_abandon(struct overlay *overlay, const struct mask *old);
/* Appends the lower paths whose base cannot be read, or is not what was kept. */
void merge_bases_find_lost(struct overlay *overlay, struct lower_vec *lost);
/* Removes the bases that no mask refers to, and adds up the rest. */
void merge_bases_tidy(struct overlay *overlay);
