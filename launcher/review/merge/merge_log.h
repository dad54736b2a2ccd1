/*
 * Plans on the disk, in the session's folder:
 *
 *   merges/pending   the merge or undo that is under way, replaced as it gets on
 *   merges/behind    the same, once the project is whole and only the session has to catch up
 *   merges/N/        what merge N keeps (undo_files.h)
 *   merges/N/plan    that merge, once it has ended
 *
 * Writing any of them needs the turn (review_lock.h).
 */
#pragma once

#include "review/merge/merge_plan.h"
#include "session/session.h"

/* Whether a merge or an undo is under way, or was cut short. */
bool merge_log_is_pending(const char *session_dir);
/* The same, if it may have left the project half done. */
bool merge_log_blocks_project(const struct session *session);
/* Whether the session has a merge that has not been undone. If so, `time` may get its time. */
bool merge_log_has_entry(const struct session *session, struct timespec *time);
/* The number of its oldest merge, if it has more than it keeps the means to undo; else 0. */
uint64_t merge_log_find_expired(const struct session *session);

/* These fill a plan that starts as all zeros, and log their failures. */
int merge_log_load_pending(struct session *session, struct merge_plan *plan);
int merge_log_load_merge(struct session *session, uint64_t number, struct merge_plan *plan);
int merge_log_load_last(struct session *session, struct merge_plan *plan);
/* Appends the paths that the merges on record have written, sorted. Logs its failures. */
int merge_log_list_merged(struct session *session, struct strvec *paths);

/*
 * Makes the plan the pending one, durably. The first time, a merge gets its number and its folder.
 * Even after a failure, `plan->state` says what the record says. Logs its failures.
 */
int merge_log_advance(struct merge_plan *plan, enum plan_state state);
/* For when the session cannot be brought up to date now. It needs no room on the disk. */
int merge_log_defer_update(struct merge_plan *plan);
/* The plan is pending no longer. A merge that has landed stays on record. Logs its failures. */
int merge_log_close(struct merge_plan *plan);
/* Removes the plan's folder, durably: to do so twice would move the ctime of its links twice. */
int merge_log_remove_dir(const struct merge_plan *plan);
/* The path, from the session's folder, of `name` in the plan's. The caller frees it. */
char *merge_log_path(const struct merge_plan *plan, const char *name);

/*
 * While a merge is under way, a symlink in $XDG_STATE_HOME/gym/merging/ leads to its session. So
 * any gym command finds a merge that was cut short, in whatever session, by one look.
 */

/* If that fails, the merge is still found by the next command that opens this session. */
void pending_link_create(const struct session *session);
void pending_link_remove(const char *session_dir);
/* Appends the sessions' directories. */
void pending_links_read(struct strvec *session_dirs);
