/*
 * What --prefer and --markers make of conflicts. Under every strategy a hidden file is left alone,
 * nothing is written through a symlink, and nothing is removed that the session did not delete or
 * replace. What cannot be resolved within those bounds stays a conflict.
 */
#pragma once

#include "review/changes/review.h"
#include "review/text/merge3.h"

/* Works out the merged texts of the selected changes, and revises conflicts and selections. */
void resolve_conflicts(struct review *review, enum conflict_strategy strategy);
/* Whether the strategy is worth offering for a listed change that is in conflict. */
bool resolve_can(const struct review *review, struct change *change,
                 enum conflict_strategy strategy);
