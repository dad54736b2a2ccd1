/* Which of the project's repositories a session has worked in. */
#pragma once

#include "review/changes/review.h"

/*
 * Appends "" and the paths of those within, sorted. A repository that only the session has is none
 * of them, nor is another work tree of the project's own. `outer` is the changeset of
 * `outer_session`; both may be NULL.
 */
void find_repos(const struct review *review, const struct session *outer_session,
                const struct changeset *outer, struct strvec *places);
