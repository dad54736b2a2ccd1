/* Finding the session that a command is about. */
#pragma once

#include "layer/session.h"

#define AUTO_SESSIONS AUTO(sessions_close)

/* Appends all sessions, the newest first. One that cannot be opened is logged and left out. */
int sessions_open(struct vec *sessions);
void sessions_close(struct vec *sessions);

/*
 * Opens the session that `choice` names. If it names none: the newest of the project around `dir`,
 * those with work in them first. With `strict`, several with work are an error. Logs its failures.
 */
int session_choose(const struct session_choice *choice, const char *dir, bool strict,
                   struct session **session);
