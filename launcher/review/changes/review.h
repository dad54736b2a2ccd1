/*
 * A session, as someone who has to decide about it sees it. Taking a review writes nothing to the
 * session or the project, and starts no process for a session that has touched nothing.
 */
#pragma once

#include "review/changes/change.h"
#include "review/changes/vcs/unsaved_work.h"

struct review {
    struct session *session;
    struct changeset *changeset;
    struct change_vec changes; /* sorted by path */
    struct change_vec
        already_merged; /* touched, but nothing is left to do: a merge lets go of these */
    struct change_vec
        rewritten_same; /* files rewritten with the base's bytes, which hide a later host edit */
    struct strvec
        kept_paths; /* paths that the project has in directories that the session deleted */
    struct pending_ref_vec pending_refs;
    bool wrote_store; /* in .git or the like, and be it only what the project has too */
    bool is_final;    /* taken under the session's lock, so the view cannot move on */
    bool is_thorough; /* the caller's to set beforehand; see symlink_scan.h */
    unsigned io_error_seq;
};

#define AUTO_REVIEW AUTO(review_clear)

/* Fills `review`, which starts empty. The session must outlive it. Logs its failures. */
int review_full(struct session *session, struct review *review);
/* The cheap part of that, enough to count: all is `source`, and some conflicts are missing. */
int review_quick(struct session *session, struct review *review);
/*
 * Fails, and logs why, if there was an I/O error (io_error.h) since the review began. Those two end
 * with this; whoever reads on calls it again before acting.
 */
int review_check(const struct review *review);
void review_clear(struct review *review);

/* The number of changes that people see. */
size_t review_count(const struct review *review);
/* Whether the project has, for now, all the work that the session holds. */
bool review_is_clean(const struct review *review);
/* Whether it holds none, so that nothing would be missed if the project went back. */
bool review_is_empty(const struct review *review);
/* For one of `agreed`: whether it would be a change, had the project not come to agree. */
bool review_is_own_work(const struct review *review, const struct change *agreed);

/* How long nobody has had a use for a session. */

/*
 * For a spent session, a time since which it has been spent and unused: the latest at which it was
 * started, stopped, written or merged, or at which the project came to agree with one of its
 * changes. Reading a session does not move it. If that cannot be told, it is now.
 */
time_t session_last_used(const struct review *review);
