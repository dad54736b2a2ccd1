/*
 * Changing a session for a merge, an undo, a discard or `gym update`, and changing its limits. A
 * caller that can get the session's lock does the work itself; any other asks the session's daemon.
 * So one call serves a stopped session and a running one. An update can be repeated without harm,
 * which is how a merge that was killed is finished.
 */
#pragma once

#include "lib/buf.h"
#include "lib/json.h"
#include "lib/vec.h"
#include "overlay/merge_base.h"

enum update_op {
    /*
     * Before a merge: the project's entries at these paths are about to come, change or go.
     * A renamed file whose data is still in one of them is copied up. The view, and a
     * changeset taken earlier, keep showing the same contents.
     */
    UPDATE_PRE_MERGE,
    /*
     * After a merge: the project's entry at each path is now `entry`, made from `version` if there
     * is one. If the view still shows what was merged, the session drops the path; if not, it
     * stays a change, with what was merged as its base.
     */
    UPDATE_POST_MERGE,
    /* The project's side has won. The session drops each path that is still at `version`. */
    UPDATE_TAKE_PROJECT,
    /*
     * gym itself has moved each `base`, whose stat data is now `entry`; that is no edit of the
     * user's. This also cleans up after UPDATE_PRE_MERGE, if the merge was rolled back.
     */
    UPDATE_REFRESH_STAT,
    /* Before an undo: each path becomes a change against `base` again, as `unmerge` says. */
    UPDATE_PRE_UNDO,
    /* Drop the session's changes at and beneath these paths. "" is everything. */
    UPDATE_DISCARD,
    /*
     * For `gym update`: each path that is still at `old_version` gets `version`, if there is one,
     * and then the name `moved_to`, if there is one. The project's `entry` becomes its base.
     */
    UPDATE_BRING_EDITS,
    /* Put `version` in place of each file, and keep its base. -EAGAIN unless it is `old_version`.
     */
    UPDATE_REWRITE,
    /* For `gym restore`: like UPDATE_PRE_UNDO, but no merge is taken back. */
    UPDATE_RESTORE,
    UPDATE_OPS,
};

/* How a path becomes the session's change again. What it has done there since the merge stays. */
enum unmerge_how {
    UNMERGE_CONTENTS, /* it keeps what the view shows */
    UNMERGE_MODE,     /* it keeps the mode, and the data stays in lower */
    UNMERGE_VERSION,  /* it shows `version` again, which the project never had */
};

/*
 * One path of an update. The files are named from the session's directory; that of a symlink
 * contains its target.
 */
struct update_step {
    const char *path;
    struct stat_data entry; /* mode 0: the project has none */
    struct stat_data base;
    const char *base_file; /* or NULL */
    struct {
        mode_t mode;      /* 0: the session had no entry */
        const char *file; /* NULL if there are no bytes */
    } version, old_version;
    const char *moved_to; /* the name that the project has given it, or NULL */
    bool has_markers;     /* of `version` */
    const char *keep_as;  /* where a regular file goes that the session drops, or NULL */
    const char *from;     /* the path that it was renamed from, or NULL */
    bool base_has_moved;  /* it is the `from` of another step, so `entry` is another file */
    enum unmerge_how unmerge;
    enum remake remake; /* of `version` */
    bool is_cut_short;  /* of `version` */
    bool is_carried;    /* the merge moves the project's file by renaming a directory above it */
    /* The caller has had the lock since it read the version. This is never sent to a daemon. */
    bool is_unchanged;
};

/* The steps are sorted by path, or at least have parents first. Logs its failures. */
int session_update(struct session *session, enum update_op op, const struct update_step *steps,
                   size_t count);

/* Stores the limits that are `chosen` in the session. Logs its failures. */
int session_set_limits(struct session *session, const struct limits *limits);

/* The daemon's side of session_set_limits(). */
int session_take_limits(struct session *session, const json_t *request);

/*
 * Returns 0 if the daemon has carried the request out, and 1 if this process has the lock and must
 * do that itself. It retries while the lock's owner is another command, or a daemon that is
 * starting or ending. `reply` may be NULL. Logs its failures.
 */
int session_lock_or_ask(struct session *session, const json_t *request, json_t **reply);

/* update_json.c: updates as JSON, for the control socket and the trash. */

struct update_request {
    enum update_op op;
    const struct update_step *steps;
    size_t count;
    /* May be NULL. It is not called while a daemon does the work. */
    void (*on_progress)(void *context, size_t done, size_t total);
    void *context;
};

/* Does what session_update() does, for a caller that wants to know of the progress. */
int session_send_update(struct session *session, const struct update_request *request);

/* The daemon's side of session_update(). */
int overlay_update(struct overlay *overlay, const struct update_request *request);

/* The memory that a parsed request points into. */
struct update_storage {
    struct buf steps;
    struct strvec texts;
};

#define AUTO_UPDATE_STORAGE AUTO(update_storage_clear)

json_t *update_to_json(const struct update_request *request);
/* -EINVAL if the request makes no sense. */
int update_from_json(const json_t *json, struct update_storage *storage,
                     struct update_request *request);
void update_storage_clear(struct update_storage *storage);
