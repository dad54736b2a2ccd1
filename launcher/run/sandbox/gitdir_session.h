/*
 * What is written to a git directory outside the project (external_gitdir.h) goes to a second
 * session inside the first. That one has the same limits, counted apart, and pending_refs.h looks
 * there for commits.
 */
#pragma once

#include "run/sandbox/inner_session.h"

/* Opens or creates the second session, and locks it. Logs its failures. */
int gitdir_session_start(const struct session *session, const char *common_dir,
                         struct inner_session *outer);
