/*
 * The rule: a merge takes away nothing of the user's, unless the session saw it and changed that
 * very thing.
 *
 * A change's base starts as the entry that the session masked. But the session's version may derive
 * from an older one: the agent may have written out a copy that it read earlier, or had git check
 * one out. Against the masked entry, that would silently undo the user's edits since. So:
 *
 *   - If the session never saw those edits, or its git took the file back to the commit that it set
 *     out from, the older version becomes the base. The user's edits then merge with the session's.
 *   - If the session read the edits and still undoes them, that is CONFLICT_REVERTS. So is deleting
 *     work that no commit has, or resetting it to git's version. But what the session has read
 *     between the markers of `gym update` is its to settle either way.
 *   - If the session overwrote the user's work without reading any version, and there is no older
 *     version to serve as the base, that is CONFLICT_UNSEEN.
 *
 * gym-merge(7) has the same from the user's side, under YOUR OWN WORK.
 */
#pragma once

#include "review/changes/review.h"

/*
 * Applies the rule: revises bases and conflicts, and drops the changes that turn out to be none. It
 * also runs renames_find(). The changes must have their groups.
 */
void lost_edits_find(struct review *review);
