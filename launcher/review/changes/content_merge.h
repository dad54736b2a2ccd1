/*
 * Three-way merging. A text file that both sides have changed gets a blend, whose `taken` is the
 * session's side. Lines and mode are then merged each on their own, against the base.
 */
#pragma once

#include "review/changes/content.h"
#include "review/changes/review.h"
#include "review/text/merge3.h"

/* Appends a version that is a text file, of a size that gym merges by lines; or returns false. */
bool combine_read_text(struct snapshot *snapshot, const struct change *change, enum version version,
                       struct buf *out);
/* Gives a change a blend of the view's version alone, if that is such a text file. */
bool combine_start(struct snapshot *snapshot, struct change *change);
/* The same, for a change whose base and host's version are such texts too. */
bool combine_start_three_way(struct snapshot *snapshot, struct change *change);

/* What the base's and the host's mode in `old`, and the session's, come to; 0 if they clash. */
mode_t combine_modes(const struct change *old, mode_t session, enum remedy remedy);

/* Starts a blend for each file that has three texts, and lifts its conflict. */
void combine_find(struct review *review);
/*
 * Works out each blend among `changes` that has no result and whose base is in no conflict. Where
 * the sides clash and the remedy does not help, or where git fails, it is in conflict afterwards.
 */
void combine_blends(struct snapshot *snapshot, const struct vec *changes, enum remedy remedy);
/* Lifts the conflict of each text file among `changes`, by marking all where the sides differ. */
void combine_without_base(struct snapshot *snapshot, const struct vec *changes);
