/*
 * Lets a session find its project again after the user has moved or renamed that. A session follows
 * only to the very same directory, or to the same repository once nothing is at the old path.
 */
#pragma once

#include "session/session.h"

/* Stores what will tell the project in the session, in memory. Returns whether that changed. */
bool session_note_identity(struct session *session);
/* If the session's project has moved to `project`, makes that its path, in memory. */
bool session_take_moved_project(struct session *session, const char *project);
/*
 * Updates each stopped session whose project has moved to `dir`, or to a directory above it. If
 * `choice` names a session, only that one is looked at.
 */
void sessions_follow_project(const struct session_choice *choice, const char *dir);
