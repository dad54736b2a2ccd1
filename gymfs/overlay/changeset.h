/*
 * What a session has touched, as a flat list, for review. Taking a changeset writes nothing, needs
 * no lock, and costs what the changes cost, whatever the size of the project.
 */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"
#include "overlay/lower.h"
#include "session/session.h"

/*
 * One path at which the view may differ from the project. Only contents can tell: a file that was
 * rewritten with the same bytes is listed too. A directory that was renamed, made or deleted is
 * listed along with everything in it; one that merely holds changes is not listed.
 */
struct touched_path {
    char *path;
    /* The project's entry at `path` when the session first masked it. Mode 0: it had none. */
    struct stat_data base;
    /* The view's entry. Mode 0: it has none. */
    struct stat now;
    enum remake remake;
    /* The project path that the entry was moved here from, or NULL. It has a touched path of its
     * own. */
    char *from;
    /* The session never wrote the bytes: they are the project's, at `from` or `path`. */
    bool data_in_lower;
    /* The host has since removed what the entry borrows, or what a directory was renamed from. */
    bool origin_lost;
    /* The host has removed what the entry borrows, and the session's backup stands in. */
    bool is_backup;
    /* Nothing masks the base: it is a side file of a database that the session has replaced. */
    bool is_unshown;
    /* The session was refused the room to finish the file, or to make it anew. */
    bool is_cut_short;

    /* The changeset's own. */
    struct node *node;
    struct lower *lower;
    struct buf *other_base;
};

DEFINE_VEC(touched_path_vec, struct touched_path);

struct changeset {
    struct touched_path_vec
        touched_paths; /* sorted by path, bytewise, so a directory comes before what it holds */
    struct usage usage;
    bool has_moves; /* the view shows something of the project under another name */
    int project_fd; /* O_PATH; the changeset's own */
    struct overlay *overlay;
};

#define AUTO_CHANGESET AUTO(changeset_release)

/* The session must outlive the changeset. Logs its failures. */
int changeset_read(struct session *session, struct changeset **changeset);
void changeset_release(struct changeset **changeset);
/* The touched path at that path, or NULL. */
const struct touched_path *changeset_find(const struct changeset *changeset, const char *path);

/* Any path of the view, changed or not. A symlink is never followed. */
int changeset_stat(struct changeset *changeset, const char *path, struct stat *st);
/* A regular file, for reading; the caller closes it. */
int changeset_open(struct changeset *changeset, const char *path);
int changeset_read_link(struct changeset *changeset, const char *path, char **target);
/* Appends the names in a directory, in no order. */
int changeset_list(struct changeset *changeset, const char *path, struct strvec *names);

/*
 * Whether the project has an entry at the touched path's path that secrets.h keeps out of the view,
 * other than a file that is as the session's own merge left it.
 */
bool changeset_hides(struct changeset *changeset, const struct touched_path *touched);
/*
 * Appends the bytes, or the symlink's target, that `touched->base` had. -ENODATA if the session did
 * not keep them; the project still has them if its entry matches the stat data.
 */
int changeset_read_base(struct changeset *changeset, const struct touched_path *touched,
                        struct buf *out);
/* For as long as the changeset lasts, the touched path has this base. NULL leaves the bytes as they
 * are. */
void changeset_set_base(struct changeset *changeset, const struct touched_path *touched,
                        const struct stat_data *base, const struct buf *bytes);
/* Adds a touched path for an entry of the project that the view does not show, although nothing
 * masks it.
 */
const struct touched_path *changeset_add_unshown(struct changeset *changeset, const char *path,
                                                 const struct stat_data *entry);
