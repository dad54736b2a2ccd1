/* Turns what a session has touched into changes, each judged on its own and by its contents. */
#pragma once

#include "review/changes/review.h"

/* Fills `changes`, with kind and conflict set, `agreed` and `stale`. Logs its failures. */
int classify_changes(struct review *review);
/* For a change whose base has been revised. False if it is no change after all. */
bool classify_again(struct review *review, struct change *change);
/* Gives a change the base that has these bytes, and the mode of its present one. */
void change_set_base(const struct review *review, struct change *change, const struct buf *bytes);
/* Makes such changes stale, along with the new directories that hold nothing else. */
void changes_drop_unchanged(struct review *review, const struct change_vec *moot);
/*
 * Makes a change of a file that is none on its own, so that a merge writes the view's version; NULL
 * if neither side has one. With `may_be_unshown`, also where the session has touched nothing.
 */
struct change *change_force(struct review *review, const char *path, bool may_be_unshown);
