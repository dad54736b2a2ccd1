/* The session's side of a merge or an undo. These log their failures. */
#pragma once

#include "review/merge/merge_plan.h"

/* Before anything is written: the view stops depending on what the plan replaces or removes. */
int update_session_before(const struct merge_plan *plan);
/*
 * After a merge, the session lets go of what the project now holds, and of stale files. After an
 * undo, it learns that what has come back is its base, and forgets the merge.
 */
int update_session_applied(struct merge_plan *plan);
/* After a roll-back: the session learns that what was moved away and back is the same. */
int update_session_rolled_back(struct merge_plan *plan);
