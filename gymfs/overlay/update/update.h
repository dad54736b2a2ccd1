/*
 * What review does to a session. The holder of the lock does it directly; anyone else asks the
 * session's daemon, so the same call serves a stopped session and a running one. Each amendment can
 * be made twice without harm, which is how a merge that was killed is finished.
 */
#pragma once

#include "lib/json.h"
#include "overlay/lower.h"
#include "session/session.h"

enum amendment {
    /*
     * Before a merge: the project's entries at these paths are about to come, change or go.
     * Whatever the view borrows from them under another name gets its own copy. The view, and a
     * snapshot taken earlier, keep showing the same contents.
     */
    AMEND_RELEASE,
    /*
     * After a merge: the project's entry at each path is now `entry`, made from `version` if there
     * is one. If the view still shows what was merged, the session lets go of the path; if not, it
     * stays a change, with what was merged as its base.
     */
    AMEND_SETTLE,
    /* The project's side has won. The session drops each path, unless it has left `version`. */
    AMEND_YIELD,
    /*
     * Each `base` has been moved about, and is now `entry`: no edit of the host's. This also ends
     * what a release has begun, if the merge was taken back.
     */
    AMEND_FOLLOW,
    /* Before an undo: each path becomes a change again, in the way `hold` says, against `base`. */
    AMEND_RECLAIM,
    /* Drop the session's changes at and beneath these paths. "" is everything. */
    AMEND_DISCARD,
    AMENDMENTS,
};

/* How a session comes to hold a path again. What it has done there since the merge stays. */
enum hold {
    HOLD_CONTENTS, /* it keeps what the view shows */
    HOLD_MODE,     /* it keeps the mode, and borrows the rest */
    HOLD_VERSION,  /* it shows `version` again, which the project never had */
};

/* The files are named from the session's folder. A symlink's holds its target. */
struct amend_step {
    const char *path;
    struct identity entry; /* mode 0: the project has none */
    struct identity base;
    const char *base_file; /* or NULL */
    struct {
        mode_t mode;      /* 0: the session had no entry */
        const char *file; /* NULL if there are no bytes */
    } version;
    const char *keep_as; /* where a regular file goes that the session lets go of, or NULL */
    const char *from;    /* the path that it was renamed from, or NULL */
    bool base_has_moved; /* it is the `from` of another step, so `entry` is a newcomer here */
    enum hold hold;
    enum remake remake; /* these two are what review knew of `version` */
    bool is_cut_short;
    /* The sender has had the lock since it read the version, so no daemon is ever told this. */
    bool is_unchanged;
};

/* The steps are sorted by path, or at least have parents first. Logs its failures. */
int session_amend(struct session *session, enum amendment amendment, const struct amend_step *steps,
                  size_t count);

/* Changes the limits that are `chosen`, for good. Logs its failures. */
int session_set_limits(struct session *session, const struct limits *limits);

/* The other ends: these carry out the requests that the two above make. */
int session_take_limits(struct session *session, const json_t *request);
struct layer;
int layer_amend(struct layer *layer, const json_t *request);
