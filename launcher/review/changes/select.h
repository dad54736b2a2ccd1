/* Which changes a diff or a merge is about. */
#pragma once

#include "review/changes/review.h"

struct selection {
    struct vec paths; /* in the project; none means all */
    bool ignored;
    bool sensitive;
};

#define AUTO_SELECTION AUTO(selection_clear)

/* Sets each change's fate from the paths and the groups alone. A rename is taken whole. */
void select_for_diff(struct review *review, const struct selection *selection);
/*
 * Sets the fates so that no content is lost: a change brings along those that it needs, such as the
 * other end of its rename, and is held back with them if they are.
 */
void select_for_merge(struct review *review, const struct selection *selection);
/* After that: leaves these listed changes in the session, and holds back those that need them. */
void select_decline(struct review *review, const struct vec *declined);
/* Gives a change up for the project's side. select_follow_yields() must come after the last. */
void select_yield(struct change *change);
/* What makes no sense without a change that has yielded yields too, or else is held back. */
void select_follow_yields(struct review *review);
void selection_clear(struct selection *selection);
