/*
 * Three-way merging. A text file that both sides have changed gets a merged text, whose `taken` is
 * the session's side. Lines and mode are then merged each on their own, against the base.
 */
#pragma once

#include "review/changes/content.h"
#include "review/changes/review.h"
#include "review/text/merge3.h"

/* Appends a version that is a text file, of a size that gym merges by lines; or returns false. */
bool content_merge_read_text(struct changeset *changeset, const struct change *change,
                             enum version version, struct buf *out);
/* Gives a change a merged text of the view's version alone, if that is such a text file. */
bool content_merge_start(struct changeset *changeset, struct change *change);
/* The same, for a change whose base and host's version are such texts too. */
bool content_merge_start_three_way(struct changeset *changeset, struct change *change);

/* What the base's and the host's mode in `old`, and the session's, come to; 0 if they clash. */
mode_t content_merge_modes(const struct change *old, mode_t session,
                           enum conflict_strategy strategy);

/* Starts a merged text for each file that has three texts, and lifts its conflict. */
void content_merge_find(struct review *review);
/*
 * Works out each merged text among `changes` that has no result and whose base is in no conflict.
 * Where the sides clash and the strategy does not help, or where git fails, it is in conflict
 * afterwards.
 */
void content_merge_run(struct changeset *changeset, const struct change_vec *changes,
                       enum conflict_strategy strategy);
/* Lifts the conflict of each text file among `changes`, by marking all where the sides differ. */
void content_merge_without_base(struct changeset *changeset, const struct change_vec *changes);
