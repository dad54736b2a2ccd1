/* Which changes a diff or a merge is about. */
#pragma once

#include "review/changes/review.h"

struct change_filter {
    struct strvec paths; /* in the project; none means all */
    bool ignored;
    bool sensitive;
};

#define AUTO_CHANGE_FILTER AUTO(change_filter_clear)

/* Sets each change's selection from the paths and the groups alone. A rename is taken whole. */
void select_for_diff(struct review *review, const struct change_filter *filter);
/*
 * Sets the fates so that no content is lost: a change brings along those that it needs, such as the
 * other end of its rename, and is held back with them if they are.
 */
void select_for_merge(struct review *review, const struct change_filter *filter);
/* After that: leaves these listed changes in the session, and holds back those that need them. */
void select_decline(struct review *review, const struct change_vec *declined);
/* Gives a change up for the project's side. select_follow_take_project() must come after the last.
 */
void select_take_project(struct change *change);
/* What makes no sense without a change that has yielded yields too, or else is held back. */
void select_follow_take_project(struct review *review);
void change_filter_clear(struct change_filter *filter);

/* The PATH arguments of a command. */

/*
 * Appends each argument as a path in the project, sorted. As in git they start at `dir`; from
 * outside the project they start at its root. One that matches no change and no stale file is an
 * error. Logs its failures.
 */
int path_args_resolve(const struct review *review, const char *dir, const struct strvec *arguments,
                      struct strvec *paths);
/* The longest of the sorted `paths` that `path` is at or beneath, or NULL. */
const char *path_args_match(const struct strvec *paths, const char *path);
