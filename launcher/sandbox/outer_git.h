/*
 * The git directory of a linked work tree or a submodule lies outside the project. It gets a view
 * of its own at its own path, whose changes go to a second session inside the first. That one has
 * the same limits, counted apart, and review/commits.h looks there for commits.
 */
#pragma once

#include "base/json.h"
#include "layer/session.h"
#include "sandbox/plan.h"

struct outer_git_session {
    struct session *session; /* NULL until it is started */
    json_t *earlier_refusals;
};

/*
 * Adds that view, if the project needs one, and keeps the real directory out of all else that the
 * plan shows. Logs its failures.
 */
int outer_git_plan(struct plan *plan);
/* Opens or creates the second session, and locks it. Logs its failures. */
int outer_git_start(const struct session *session, const char *common_dir,
                    struct outer_git_session *outer);
/* Copies the run's quota hits to the first session's log, for the summary, and lets go. */
void outer_git_end(const struct session *session, struct outer_git_session *outer);
