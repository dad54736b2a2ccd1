/*
 * What --prefer and --markers make of conflicts. Under every strategy a hidden file is left alone,
 * nothing is written through a symlink, and nothing goes that the session did not delete or
 * replace. What cannot be had within those bounds is still a conflict afterwards.
 */
#pragma once

#include "review/changes/review.h"
#include "review/text/merge3.h"

/* Works out the merged texts of the changes that are taken, and revises their conflicts and fates.
 */
void resolve_conflicts(struct review *review, enum conflict_strategy strategy);
/* Whether the strategy is worth offering for a listed change that is in conflict. */
bool resolve_can(const struct review *review, struct change *change,
                 enum conflict_strategy strategy);
