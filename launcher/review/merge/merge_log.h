/*
 * The stored plans of a session's merges, in its directory:
 *
 *   merges/pending   the plan that is under way, replaced at each new state
 *   merges/behind    that plan, once the project is complete and only the session lags behind
 *   merges/N/        the files that it takes to undo merge N (undo_files.h)
 *   merges/N/plan    the plan of merge N, once it has ended
 *
 * While a plan is pending, a symlink in $XDG_STATE_HOME/gym/merging/ leads to its session. So any
 * gym command finds a merge that was cut short, in whatever session, by listing one directory.
 *
 * Writing any of these needs the project's review lock (review_lock.h).
 */
#pragma once

#include "review/merge/merge_plan.h"

/* Whether a merge or an undo is under way, or was cut short. */
bool merge_log_is_pending(const char *session_dir);
/* Whether a pending plan may have left the project half done. */
bool merge_log_blocks_project(const struct session *session);
/* Whether the session has a merge that was not undone. If so, a `time` that is not NULL is set. */
bool merge_log_has_entry(const struct session *session, struct timespec *time);
/* Returns the number of the oldest merge, if the session has more than it keeps; else 0. */
uint64_t merge_log_find_expired(const struct session *session);
/* Appends the paths that the stored merges have written, sorted. Logs its failures. */
int merge_log_list_merged(struct session *session, struct strvec *paths);

/* Each loader fills a plan that starts as all zeros, and logs its failures. */
int merge_log_load_pending(struct session *session, struct merge_plan *plan);
int merge_log_load_merge(struct session *session, uint64_t number, struct merge_plan *plan);
int merge_log_load_last(struct session *session, struct merge_plan *plan);

/*
 * Stores the plan as the pending one, durably. The first time, a merge gets its number and its
 * directory. Even after a failure, `plan->state` is the stored state. Logs its failures.
 */
int merge_log_advance(struct merge_plan *plan, enum plan_state state);
/* Leaves the session's update to a later command. Needs no room on the disk. Logs its failures. */
int merge_log_defer_session_update(struct merge_plan *plan);
/* Ends the pending plan. An applied merge is kept, for an undo. Logs its failures. */
int merge_log_close(struct merge_plan *plan);
/* Removes merges/N durably: to remove it twice would move the ctime of its hard links twice. */
int merge_log_remove_dir(const struct merge_plan *plan);
/* Returns "merges/N/NAME", for the caller to free. */
char *merge_log_path(const struct merge_plan *plan, const char *name);

/* Appends the directories of the sessions that have a symlink in gym/merging/. */
void pending_links_read(struct strvec *session_dirs);
void pending_link_remove(const char *session_dir);
