/*
 * Merges the text files that both the user and the session have changed. Each gets a `struct
 * merged_text`. Its lines and its mode are then merged separately, against the base.
 */
#pragma once

#include "review/changes/content.h"
#include "review/changes/review.h"
#include "review/text/merge3.h"

/* Appends a version if it is a text file of a size that gym merges by lines; else returns false. */
bool content_merge_read_text(struct changeset *changeset, const struct change *change,
                             enum version version, struct buf *out);
bool content_merge_has_text(struct changeset *changeset, const struct change *change,
                            enum version version);
/* Gives a change a merged text with only the session's side. Returns false if that is no text. */
bool content_merge_start(struct changeset *changeset, struct change *change);
/* Starts a three-way merged text. Returns false unless all three versions are text. */
bool content_merge_start_three_way(struct changeset *changeset, struct change *change);
/* Merges the session's mode with the base's and the project's in `old`. Returns 0 on a conflict. */
mode_t content_merge_modes(const struct change *old, mode_t session,
                           enum conflict_strategy strategy);

/* Starts a three-way merged text for each file that both sides changed, and clears its conflict. */
void content_merge_find(struct review *review);
/*
 * Works out each merged text among `changes` that has no result, and whose base is in no conflict.
 * A change is in conflict afterwards if the strategy does not resolve its edits, or if git fails.
 */
void content_merge_run(struct changeset *changeset, const struct change_vec *changes,
                       enum conflict_strategy strategy);
/* Resolves each text file among `changes` by marking every place where the two sides differ. */
void content_merge_without_base(struct changeset *changeset, const struct change_vec *changes);
