/*
 * What review does to a session. The holder of the lock does it directly; anyone else asks the
 * session's daemon, so the same call serves a stopped session and a running one. Each update can
 * be made twice without harm, which is how a merge that was killed is finished.
 */
#pragma once

#include "lib/buf.h"
#include "lib/json.h"
#include "lib/vec.h"
#include "overlay/lower.h"
#include "session/session.h"

enum update_op {
    /*
     * Before a merge: the project's entries at these paths are about to come, change or go.
     * Whatever the view borrows from them under another name gets its own copy. The view, and a
     * changeset taken earlier, keep showing the same contents.
     */
    UPDATE_PRE_MERGE,
    /*
     * After a merge: the project's entry at each path is now `entry`, made from `version` if there
     * is one. If the view still shows what was merged, the session lets go of the path; if not, it
     * stays a change, with what was merged as its base.
     */
    UPDATE_POST_MERGE,
    /* The project's side has won. The session drops each path, unless it has left `version`. */
    UPDATE_TAKE_PROJECT,
    /*
     * Each `base` has been moved about, and is now `entry`: no edit of the host's. This also ends
     * what a release has begun, if the merge was taken back.
     */
    UPDATE_REFRESH_STAT,
    /* Before an undo: each path becomes a change again, in the way `hold` says, against `base`. */
    UPDATE_PRE_UNDO,
    /* Drop the session's changes at and beneath these paths. "" is everything. */
    UPDATE_DISCARD,
    UPDATE_OPS,
};

/* How a session comes to hold a path again. What it has done there since the merge stays. */
enum unmerge_how {
    UNMERGE_CONTENTS, /* it keeps what the view shows */
    UNMERGE_MODE,     /* it keeps the mode, and borrows the rest */
    UNMERGE_VERSION,  /* it shows `version` again, which the project never had */
};

/* The files are named from the session's folder. A symlink's holds its target. */
struct update_step {
    const char *path;
    struct stat_data entry; /* mode 0: the project has none */
    struct stat_data base;
    const char *base_file; /* or NULL */
    struct {
        mode_t mode;      /* 0: the session had no entry */
        const char *file; /* NULL if there are no bytes */
    } version;
    const char *keep_as; /* where a regular file goes that the session lets go of, or NULL */
    const char *from;    /* the path that it was renamed from, or NULL */
    bool base_has_moved; /* it is the `from` of another step, so `entry` is a newcomer here */
    enum unmerge_how unmerge;
    enum remake remake; /* these two are what review knew of `version` */
    bool is_cut_short;
    /* The sender has had the lock since it read the version, so no daemon is ever told this. */
    bool is_unchanged;
};

/* The steps are sorted by path, or at least have parents first. Logs its failures. */
int session_update(struct session *session, enum update_op op, const struct update_step *steps,
                   size_t count);

/* Changes the limits that are `chosen`, for good. Logs its failures. */
int session_set_limits(struct session *session, const struct limits *limits);

/* The other ends: these carry out the requests that the two above make. */
int session_take_limits(struct session *session, const json_t *request);
struct overlay;
int overlay_update(struct overlay *overlay, const json_t *request);

/* Updates, as they travel over the control socket. */

struct update_request {
    enum update_op op;
    const struct update_step *steps;
    size_t count;
};

/* What a request that was received points into. */
struct update_storage {
    struct buf steps;
    struct strvec texts;
};

#define AUTO_UPDATE_STORAGE AUTO(update_storage_clear)

json_t *update_to_json(const struct update_request *request);
/* -EINVAL if it makes no sense. */
int update_from_json(const json_t *json, struct update_storage *storage,
                     struct update_request *request);
void update_storage_clear(struct update_storage *storage);
