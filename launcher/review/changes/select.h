/* Selects the changes that a diff or a merge is about, from its PATH arguments and its options. */
#pragma once

#include "review/changes/pathspec.h"
#include "review/changes/review.h"

/*
 * Reads PATH arguments that were typed in `dir`. One that matches neither a change nor a file of
 * `rewritten_same` is an error. Logs its failures.
 */
int select_parse_paths(const struct review *review, const char *dir, const struct strvec *arguments,
                       struct pathspec *pathspec);
/*
 * Does the same for a command that takes a path with all beneath it: appends plain paths, sorted,
 * that hold just the changes that were asked for. If there are arguments, there is at least one.
 */
int path_args_resolve(const struct review *review, const char *dir, const struct strvec *arguments,
                      struct strvec *paths);

struct change_filter {
    struct pathspec pathspec;
    bool ignored;
    bool sensitive;
};

#define AUTO_CHANGE_FILTER AUTO(change_filter_clear)

void change_filter_clear(struct change_filter *filter);

/* Sets each change's selection from the paths and the groups alone. A rename is taken whole. */
void select_for_diff(struct review *review, const struct change_filter *filter);
/*
 * Sets the selections so that no content is lost: a change brings along those that it needs, such
 * as the other end of its rename, and is withheld if they are.
 */
void select_for_merge(struct review *review, const struct change_filter *filter);
/* After select_for_merge(): skips these listed changes, and withholds those that need them. */
void select_decline(struct review *review, const struct change_vec *declined);
/* Gives a change up for the project's version. Call select_follow_take_project() after the last. */
void select_take_project(struct change *change);
/* Gives up, or else withholds, each change that needs one that was given up. */
void select_follow_take_project(struct review *review);
