/*
 * Putting work in the trash (trash_entry.h), before it is dropped. The caller has the session's
 * turn. Each logs its failures, after which nothing may be dropped.
 */
#pragma once

#include "review/changes/review.h"

/* All of a stopped or a running session. Its dependency and build folders go at once. */
int trash_session(struct session *session);
/* All of a stopped one that has nothing but files in the dot-folders of HOME. */
int trash_home(struct session *session);
/* Its work at and beneath the sorted `paths`. Returns 1 if the trash has got any, else 0. */
int trash_changes(struct review *review, const struct strvec *paths);
/*
 * After a merge: drops the records that are too old to undo, and puts in the trash what they
 * displaced; `last_too` is for --no-undo. What cannot go there stays in the session.
 */
void trash_old_merges(struct session *session, bool last_too);
