/* Finding the session that a command is about. */
#pragma once

#include "session/session.h"

/* When a command must be told which session, rather than take the newest. */
enum ambiguity {
    AMBIGUOUS_NEVER,
    AMBIGUOUS_IF_CHANGES, /* if several have changes, or none has and several have commits */
    AMBIGUOUS_IF_WORK,    /* if several hold anything, if only ignored files */
};

/*
 * These append the directories of sessions, the newest first, for session_open_listed(). Open one
 * at a time: there may be more of them than descriptors. Each that cannot be read is logged.
 * With NULL for `around`, the sessions are those of all projects.
 */
int sessions_by_age(const char *around, struct strvec *dirs, struct strvec *unreadable);
/* Those of the project around `dir`; or else the one whose mounted view `dir` is in. */
int sessions_around(const char *dir, struct strvec *dirs);
/* If `*dir` is in the session's mounted view, replaces it with the same place in the project. */
void session_leave_view(const struct session *session, char **dir);
/*
 * Opens the session that `choice` names. If it names none: the newest of the project around `dir`,
 * those with work in them first. Ignored files count as changes only if the command
 * `wants_ignored`. Logs its failures.
 */
int session_choose(const struct session_choice *choice, const char *dir, enum ambiguity ambiguity,
                   bool wants_ignored, struct session **session);
/* Logs that these sessions are all in this `state`, such as "are running". Returns -EINVAL. */
int sessions_ask_for_name(const struct strvec *dirs, const char *state);
/* The directory of the one session around `dir` that is running. Logs its failures. */
int session_locate_running(const char *dir, char **session_dir);
/* The same, but if none is running, that of the newest. */
int session_locate_current(const char *dir, char **session_dir);
/* The same, but if none is running, that of the one whose last checkpoint is the latest. */
int session_locate_last_written(const char *dir, char **session_dir);
