/* Dropping a session's work. The caller holds the review lock (review_lock.h). */
#pragma once

#include "review/changes/review.h"

/* Selects the changes at and beneath `paths`, and the other ends of their renames. */
void discard_select(struct review *review, const struct strvec *paths);
/* Drops what discard_select() chose for the same paths. Commits stay. Logs its failures. */
int discard_selected(const struct review *review, const struct strvec *paths);
/*
 * Replaces the view's file with `rest`, which has this mode, in one step. Fails unless the file
 * still has the `old` bytes. Logs its failures.
 */
int discard_lines(struct session *session, const struct change *change, const struct buf *old,
                  const struct buf *rest, mode_t mode);
/* Removes a stopped session, and empties a running one. Logs its failures. */
int discard_all(struct session *session);
/* Drops all that the session has at and beneath `paths`, whatever that is. Logs its failures. */
int discard_paths(struct session *session, const struct strvec *paths);

/* Whether a repository in `dir` has commits or other work that only the session holds. */
bool has_pending_refs_in(const struct review *review, const char *dir);
