/* Dropping a session's work. The caller has the project's turn. */
#pragma once

#include "review/changes/review.h"

/* Takes the changes at and beneath `paths`, and the other ends of their renames. */
void discard_select(struct review *review, const struct strvec *paths);
/* Drops what discard_select() took for the same paths. Commits stay. Logs its failures. */
int discard_selected(const struct review *review, const struct strvec *paths);
/* Removes a stopped session, and empties a running one. Logs its failures. */
int discard_all(struct session *session);
