/*
 * A review: all that a session has changed, as someone who has to decide about it needs to see it.
 * Taking one writes nothing to the session or the project, and starts no process for a session that
 * has touched nothing. review_passes.h lists the passes that build it.
 */
#pragma once

#include "overlay/history/checkpoint.h"
#include "review/changes/change.h"
#include "review/changes/vcs/unsaved_work.h"

struct review {
    struct session *session;
    struct changeset *changeset;
    struct change_vec changes;        /* sorted by path */
    struct change_vec already_merged; /* touched paths at which the project has the same */
    struct change_vec rewritten_same; /* files with the base's bytes, that hide a later edit */
    struct strvec kept_paths; /* what the project has in directories that the session deleted */
    struct strvec sensitive_targets;     /* see sensitive_targets_find() */
    struct pending_ref_vec pending_refs; /* work that only the session's .git has */
    bool wrote_store; /* it wrote in .git or the like, even if the project has the same */
    bool is_final;    /* taken under the session's lock, so the view cannot change */
    bool is_thorough; /* set by the caller beforehand; see sensitive/symlink_scan.h */
    unsigned io_error_seq;
};

#define AUTO_REVIEW AUTO(review_clear)

/* Fills `review`, which starts empty. The session must outlive it. Logs its failures. */
int review_full(struct session *session, struct review *review);
/*
 * Fills `review` with the changes that lead from a checkpoint of one session to a checkpoint of the
 * same, or of another of that project. Either number may be CHECKPOINT_NOW. They have groups and
 * renames, but no conflicts, and are only to be shown. Logs its failures.
 */
int review_between(struct session *old, uint64_t from, struct session *new, uint64_t to,
                   struct review *review);
/* The cheap part of review_full(), enough to count: no groups, and not all conflicts. */
int review_quick(struct session *session, struct review *review);
/* Adds the groups to review_quick(), which is enough for review_has_work(). */
int review_grouped(struct session *session, struct review *review);
/*
 * Fails, and logs why, if there was an I/O error (io_error.h) since the review began. review_full()
 * and review_quick() end with this check. Whoever reads more repeats it before acting.
 */
int review_check(const struct review *review);
void review_clear(struct review *review);

/* Returns the number of changes that people see. */
size_t review_count(const struct review *review);
/* Whether a change is outside the ignored group. Without groups, any change may be. */
bool review_has_unignored(const struct review *review);
/*
 * Whether the session holds work that the project lacks, or else is spent. Ignored files are none.
 */
bool review_has_work(const struct review *review);
/* Whether the project has, for now, all that the session holds, ignored files included. */
bool review_is_clean(const struct review *review);
/* Whether the session holds no work, so that nothing would be missed if the project went back. */
bool review_is_empty(const struct review *review);
/* Whether one of `already_merged` would be a change, had the project not come to the same. */
bool review_is_own_work(const struct review *review, const struct change *change);
/*
 * Returns a time since which a spent session has been spent and unused: the latest at which it was
 * started, stopped, written or merged, or at which the project came to have one of its changes.
 * Reading a session does not count. If the time cannot be told, it is now.
 */
time_t session_last_used(const struct review *review);
