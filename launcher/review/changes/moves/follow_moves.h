/*
 * Lets changes follow what the user has renamed in the project, as in git's merge. A change keeps
 * its path, and gets a `moved_to`, where the project's version is and where a merge writes.
 *
 *   The session has     and the user has renamed    Then
 *   edited a file       that file                   the edits merge under the new name
 *   added a file        its directory               it is added to the new directory
 *   deleted or renamed  that file, to another name  CONFLICT_PROJECT_MOVED
 *   renamed a file      that file, to that name     the edits merge
 *
 * No change follows to a path that the session has touched too, or that another change follows to.
 */
#pragma once

#include "review/changes/review.h"

/*
 * The changes must have their groups; ignored ones stay where they are. Returns whether any change
 * was revised. It looks through the project only if that has lost something that a change needs.
 */
bool follow_moves(struct review *review);
