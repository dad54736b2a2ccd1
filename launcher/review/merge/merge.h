/* Lands the changes of a review in the project, all or nothing. */
#pragma once

#include "review/merge/merge_plan.h"

/*
 * Plans the changes that are taken or yield; none that is taken may be in conflict. `plan` starts
 * as all zeros. Writes nothing. Logs its failures.
 */
int merge_plan_make(struct review *review, struct merge_plan *plan);
/* Needs the turn (review_lock.h). Logs its failures. */
int merge_run(struct merge_plan *plan, FILE *progress_out);
