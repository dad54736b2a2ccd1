/* The trash keeps dropped work for TRASH_DAYS, so that `gym restore` can bring it back. */
#pragma once

#include "review/changes/review.h"
#include "review/trash/trash_entry.h"

/*
 * Putting work in the trash, before it is dropped. The caller holds the session's review lock. Each
 * function logs its failures, after which nothing may be dropped.
 */

/* Saves a stopped or a running session, less its dependency and build directories. */
int trash_session(struct session *session);
/* Saves a stopped session that has nothing but files in the dot-directories of HOME. */
int trash_home(struct session *session);
/* Saves the changes at and beneath the sorted `paths`. Returns 1 if there were any, else 0. */
int trash_changes(struct review *review, const struct strvec *paths);
/* Likewise for what discard_select() chose for `paths`, as the session has that now. */
int trash_selected(const struct review *review, const struct strvec *paths);
/*
 * Drops the merges that are too old to undo, and saves the project's files that they displaced.
 * `last_too` is for --no-undo. What cannot be saved stays in the session.
 */
void trash_old_merges(struct session *session, bool last_too);

/* Restoring, which never overwrites anything, and never touches the project. */

/*
 * Opens the newest entry of the session that `choice` names, or else of the project around `dir`.
 * Logs its failures.
 */
int trash_choose(const struct session_choice *choice, const char *dir, struct trash_entry *entry);
/*
 * A whole session returns to its place, or gets a name like NAME-2 if that is taken. Files become
 * changes of the session that they came from; or of a new one, if that is gone or has since changed
 * one of their paths. Sets `session_dir` to where they are. Logs its failures.
 */
int trash_restore(struct trash_entry *entry, char **session_dir);

/* Removing entries for good. */

struct trash_total {
    uint64_t entries;
    uint64_t bytes;
};

/* Removes the entries that have expired, and what a crash has left of others. */
void trash_expire(void);
/* Removes the oldest entries until the rest are within the size limit. The newest always stays. */
void trash_trim(void);
/* Removes all entries, unless it is a `dry_run`, and adds them to `total`. Logs its failures. */
int trash_empty(bool dry_run, struct trash_total *total);
