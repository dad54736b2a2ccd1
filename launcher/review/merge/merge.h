/* Writes the selected changes of a review to the project, all or nothing. */
#pragma once

#include "review/merge/merge_plan.h"

/*
 * Plans the changes with SELECT_MERGE or SELECT_TAKE_PROJECT. None to be merged may be in conflict.
 * `plan` starts as all zeros. Writes nothing. Logs its failures.
 */
int merge_plan_make(struct review *review, struct merge_plan *plan);
/*
 * Carries the plan out, with a progress bar if `progress_out`, which may be NULL, is a terminal.
 * Needs the project's review lock (review_lock.h). Logs its failures.
 */
int merge_run(struct merge_plan *plan, FILE *progress_out);
