/*
 * A merge takes away nothing of the user's, unless the session saw it and changed that very thing.
 *
 * The entry that the session covered need not be what its version derives from: it may have written
 * out a copy that it read earlier, or had git check one out. Such a change gets that version as its
 * base, so the user's later edits merge with it. It is a conflict instead if the session deletes
 * work that no commit has, resets it to git's version, or takes back an edit that it has read.
 */
#pragma once

#include "review/changes/review.h"

/*
 * Revises bases and conflicts, and may find that a change is none. On the way it finds the renames
 * that only contents can tell. It needs the groups.
 */
void lost_edits_find(struct review *review);
