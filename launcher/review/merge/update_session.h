/*
 * What a merge or an undo does to the session, before and after it writes to the project. Each
 * function logs its failures.
 */
#pragma once

#include "review/merge/merge_plan.h"

/* Before anything is written: the view stops depending on what the plan replaces or removes. */
int update_session_before(const struct merge_plan *plan);
/*
 * After a merge, the session drops what the project now has, and the files that it only rewrote.
 * After an undo, it learns that the restored entries are its bases, and forgets the merge.
 */
int update_session_applied(struct merge_plan *plan);
/* After a roll-back: the session learns that entries moved away and back are unedited. */
int update_session_rolled_back(struct merge_plan *plan);
/* How many units of the progress bar the updates of a plan that is about to be applied take. */
uint64_t update_session_units(const struct merge_plan *plan);
