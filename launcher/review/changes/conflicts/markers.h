/* Conflict markers that `gym update` has put in the session's files, and that nobody has settled.
 */
#pragma once

#include "review/changes/review.h"
#include "review/text/merge3.h"

/* Whether the text that the change would merge has more of gym's markers than its base. */
bool markers_are_left(struct changeset *changeset, struct change *change);
/* Whether the strategy can deal with them. To take a side, they must all be whole. */
bool markers_can_resolve(struct changeset *changeset, struct change *change,
                         enum conflict_strategy strategy);
/*
 * For each of `changes` that has markers and no other conflict: takes the strategy's side in its
 * merged text, lets them pass with STRATEGY_MARKERS, or else sets CONFLICT_MARKERS.
 */
void markers_resolve(struct changeset *changeset, const struct change_vec *changes,
                     enum conflict_strategy strategy);
