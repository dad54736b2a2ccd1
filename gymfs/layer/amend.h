/*
 * What review does to a session. The holder of the lock does it directly; anyone else asks the
 * session's daemon, so the same call serves a stopped session and a running one.
 */
#pragma once

#include "base/json.h"
#include "layer/identity.h"
#include "layer/session.h"

enum amendment {
    /*
     * Before a merge: the project's entries at these paths are about to be replaced or removed.
     * Whatever the view borrows from them under another name gets its own copy. The view, and a
     * snapshot taken earlier, keep showing the same contents.
     */
    AMEND_RELEASE,
    /*
     * After a merge: the project's entry at each path is now `landed`. If the view still agrees
     * with it, the session lets go of the path; if not, it stays a change, against the new base.
     */
    AMEND_SETTLE,
    /* Drop the session's changes at and beneath these paths. "" is everything. */
    AMEND_DISCARD,
};

struct amend_step {
    const char *path;
    struct identity landed; /* AMEND_SETTLE only. Mode 0: the merge removed the entry. */
};

/* Logs its failures. Steps may come in any order. */
int session_amend(struct session *session, enum amendment amendment, const struct amend_step *steps,
                  size_t count);

/* Changes the limits that are `chosen`, for good. Logs its failures. */
int session_set_limits(struct session *session, const struct limits *limits);

/* The other ends: these carry out the requests that the two above make. */
int session_take_limits(struct session *session, const json_t *request);
struct layer;
int layer_amend(struct layer *layer, const json_t *request);
