/* The session's side of a merge. These log their failures. */
#pragma once

#include "review/plan.h"

/* Before publishing: the view stops borrowing from what the plan replaces or removes. */
int settle_release(const struct merge_plan *plan);
/* After publishing: the session lets go of what the project now holds. */
int settle_landed(const struct merge_plan *plan);
/*
 * After a roll-back: files that were moved away and back have a new ctime, which the session must
 * not mistake for an edit of the host's.
 */
int settle_restored(const struct merge_plan *plan);
