/*
 * Lets a session find its project again after the user has moved or renamed that. A session follows
 * only once nothing is left at the old path, and only to the very same directory or repository.
 */
#pragma once

#include "session/session.h"

/* Stores in the session, in memory, what will tell its project. Returns whether that has changed.
 */
bool session_note_identity(struct session *session);
/* If the session's project has moved to `project`, makes that its path, in memory. */
bool session_take_moved_project(struct session *session, const char *project);
/*
 * Updates each stopped session whose project has moved to `dir`, or to a directory above it. If
 * `choice` names a session, only that one is looked at.
 */
void sessions_follow_project(const struct session_choice *choice, const char *dir);
