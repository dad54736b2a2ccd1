/* The session's side of a merge or an undo. These log their failures. */
#pragma once

#include "review/merge/merge_plan.h"

/* Before anything is written: the view stops depending on what the plan replaces or removes. */
int settle_prepare(const struct merge_plan *plan);
/*
 * After a merge, the session lets go of what the project now holds, and of stale files. After an
 * undo, it learns that what has come back is its base, and forgets the merge.
 */
int settle_landed(struct merge_plan *plan);
/* After a roll-back: the session learns that what was moved away and back is the same. */
int settle_restored(struct merge_plan *plan);
