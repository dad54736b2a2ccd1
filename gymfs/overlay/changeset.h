/*
 * What a session has touched, as a flat list, for review. Taking a snapshot writes nothing, needs
 * no lock, and costs what the changes cost, whatever the size of the project.
 */
#pragma once

#include "lib/buf.h"
#include "overlay/lower.h"
#include "session/session.h"

/*
 * One path at which the view may differ from the project. Only contents can tell: a file that was
 * rewritten with the same bytes is listed too. A directory that was renamed, made or deleted is
 * listed along with everything in it; one that merely holds changes is not listed.
 */
struct delta {
    char *path;
    /* The project's entry at `path` when the session first covered it. Mode 0: it had none. */
    struct identity base;
    /* The view's entry. Mode 0: it has none. */
    struct stat now;
    enum remake remake;
    /* The project path that the entry was moved here from, or NULL. It has a delta of its own. */
    char *from;
    /* The session never wrote the bytes: they are the project's, at `from` or `path`. */
    bool borrowed;
    /* The host has since removed what the entry borrows, or what a directory was renamed from. */
    bool origin_lost;
    /* The host has removed what the entry borrows, and the session's backup stands in. */
    bool is_backup;
    /* Nothing covers the base: it is a side file of a database that the session has replaced. */
    bool is_unshown;
    /* The session was refused the room to finish the file, or to make it anew. */
    bool is_cut_short;

    /* The snapshot's own. */
    struct node *node;
    struct source *source;
    struct buf *other_base;
};

struct snapshot {
    struct vec deltas; /* sorted by path, bytewise, so a directory comes before what it holds */
    struct usage usage;
    bool has_moves; /* the view shows something of the project under another name */
    int project_fd; /* O_PATH; the snapshot's own */
    struct layer *layer;
};

#define AUTO_SNAPSHOT AUTO(snapshot_release)

/* The session must outlive the snapshot. Logs its failures. */
int snapshot_take(struct session *session, struct snapshot **snapshot);
void snapshot_release(struct snapshot **snapshot);
/* The delta at that path, or NULL. */
const struct delta *snapshot_find(const struct snapshot *snapshot, const char *path);

/* Any path of the view, changed or not. A symlink is never followed. */
int snapshot_stat(struct snapshot *snapshot, const char *path, struct stat *st);
/* A regular file, for reading; the caller closes it. */
int snapshot_open(struct snapshot *snapshot, const char *path);
int snapshot_read_link(struct snapshot *snapshot, const char *path, char **target);
/* Appends the names in a directory, in no order. */
int snapshot_list(struct snapshot *snapshot, const char *path, struct vec *names);

/*
 * Whether the project has an entry at the delta's path that secrets.h keeps out of the view, other
 * than a file that is as the session's own merge left it.
 */
bool snapshot_hides(struct snapshot *snapshot, const struct delta *delta);
/*
 * Appends the bytes, or the symlink's target, that `delta->base` had. -ENODATA if the session did
 * not keep them; the project still has them if its entry matches the identity.
 */
int snapshot_read_base(struct snapshot *snapshot, const struct delta *delta, struct buf *out);
/* For as long as the snapshot lasts, the delta has this base. NULL leaves the bytes as they are. */
void snapshot_set_base(struct snapshot *snapshot, const struct delta *delta,
                       const struct identity *base, const struct buf *bytes);
/* Adds a delta for an entry of the project that the view does not show, although nothing covers it.
 */
const struct delta *snapshot_add_unshown(struct snapshot *snapshot, const char *path,
                                         const struct identity *entry);
