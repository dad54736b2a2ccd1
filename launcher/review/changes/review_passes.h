/*
 * The passes that build a review, in the order in which review.c runs them. Those of the
 * subdirectories are declared there: stores_find_pending(), follow_moves(), lost_edits_find(),
 * content_merge_find() and markers_resolve().
 */
#pragma once

#include "review/changes/review.h"

/*
 * Compares the three versions of each touched path. Fills `changes`, with their kinds and
 * conflicts, `already_merged` and `rewritten_same`. Logs its failures.
 */
int classify_changes(struct review *review);
/* Drops the changes that an agent makes in any project it starts in, and that are not its work. */
void agent_noise_drop(struct review *review);
/*
 * Links changes to their directories and renames to their origins, and revises their conflicts by
 * that. Fills `kept_paths`.
 */
void link_changes(struct review *review);
/* Links the changes of each SQLite database, adds those that it lacks, and sets their conflict. */
void databases_join(struct review *review);
/* Sorts the changes into sensitive, source and ignored. Logs its failures. */
int groups_assign(struct review *review);
/* Gives the side files of each database the group of that database. */
void databases_share_group(struct review *review);
/*
 * Pairs deleted and added files of one group that hold the same bytes, or that are text and share
 * half of their lines. It skips conflicts, except for an edit in the project that a three-way merge
 * can carry to the new name, so a wrong guess loses nobody's lines.
 */
void renames_find(struct review *review);

/* classify.c also has these functions, with which later passes revise the changes. */

/* Gives a change the base that has these bytes, and the mode of its present base. */
void change_set_base(const struct review *review, struct change *change, const struct buf *bytes);
/* Classifies a change whose base was revised. Returns false if it is no change after all. */
bool change_reclassify(struct review *review, struct change *change);
/* Moves changes to `rewritten_same`, along with the new directories that hold nothing else. */
void changes_drop_unchanged(struct review *review, const struct change_vec *unchanged);
/*
 * Makes a change of a file that is none on its own, so that a merge writes the view's version. With
 * `may_be_unshown`, also of a project file that the view lacks although the session has not touched
 * it. Returns NULL if there is no such file.
 */
struct change *change_force(struct review *review, const char *path, bool may_be_unshown);
