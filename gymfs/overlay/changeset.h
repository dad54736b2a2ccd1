/*
 * The list of the paths that a session has touched, which is what a review starts from. Reading a
 * changeset writes nothing and needs no lock. Its cost depends on the number of changes, and not on
 * the size of the project.
 */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"
#include "overlay/merge_base.h"

/*
 * One path at which the view may differ from the project. Only contents can tell: a file that was
 * rewritten with the same bytes is listed too. A directory that was renamed, made or deleted is
 * listed along with everything in it; one that merely contains changes is not listed.
 */
struct touched_path {
    char *path;
    /* The project's entry at `path` when the session first masked it. Mode 0: it had none. */
    struct stat_data base;
    /* The view's entry. Mode 0: it has none. */
    struct stat now;
    enum remake remake;
    /* The project path that it was renamed from, which is also a touched path; or NULL. */
    char *from;
    /* The session never wrote the bytes: they are the project's, at `from` or `path`. */
    bool data_in_lower;
    /* The user has since removed that data, or the directory that this one was renamed from. */
    bool origin_lost;
    /* The user has since removed that data, and the session's backup is read in its place. */
    bool is_backup;
    /* Nothing masks the base: it is a side file of a database that the session has replaced. */
    bool is_unshown;
    /* The session was refused the room to finish the file, or to create it again. */
    bool is_cut_short;

    /* Private to changeset.c. */
    struct node *node;
    struct lower *lower;
    struct buf other_base; /* has no data unless changeset_set_base() gave bytes */
};

DEFINE_VEC(touched_path_vec, struct touched_path);

struct changeset {
    struct touched_path_vec touched_paths; /* sorted bytewise by path, so parents come first */
    struct usage usage;
    bool has_moves; /* the view shows something of the project under another name */
    int project_fd; /* O_PATH; the changeset owns it */
    struct overlay *overlay;
    struct changeset *before; /* stands in for the project; see changeset_compare() */
};

#define AUTO_CHANGESET AUTO(changeset_release)

/* The session must outlive the changeset. Logs its failures. */
int changeset_read(struct session *session, struct changeset **changeset);
/* Does the same for a checkpoint (history/checkpoint.h), or CHECKPOINT_NOW. */
int changeset_read_at(struct session *session, uint64_t number, struct changeset **changeset);
/*
 * Turns `after` into the paths at which its view may differ from that of `before`, which it takes
 * over. The two are of one project. Where `before` has touched a path, the base is its entry.
 */
void changeset_compare(struct changeset *before, struct changeset *after);
void changeset_release(struct changeset **changeset);
/* NULL if the session has not touched the path. */
const struct touched_path *changeset_find(const struct changeset *changeset, const char *path);

/* Stats any path of the view, touched or not. A symlink is never followed. */
int changeset_stat(struct changeset *changeset, const char *path, struct stat *st);
/* Opens a regular file of the view, for the caller to read and close. */
int changeset_open(struct changeset *changeset, const char *path);
int changeset_read_link(struct changeset *changeset, const char *path, char **target);
/* Appends the names in a directory, in no order. */
int changeset_list(struct changeset *changeset, const char *path, struct strvec *names);

/*
 * Whether the project has a hidden file (secrets/secrets.h) at the touched path. A file that is as
 * the session's own merge left it does not count.
 */
bool changeset_hides(struct changeset *changeset, const struct touched_path *touched);
/*
 * Appends the bytes, or the symlink's target, that `touched->base` had. -ENODATA if the session did
 * not keep them; the project still has them if its entry matches the stat data.
 */
int changeset_read_base(struct changeset *changeset, const struct touched_path *touched,
                        struct buf *out);
/* Replaces a touched path's base, in memory only. A NULL `bytes` replaces just the stat data. */
void changeset_set_base(struct changeset *changeset, const struct touched_path *touched,
                        const struct stat_data *base, const struct buf *bytes);
/* Adds a touched path for a project file that the view does not show, although nothing masks it. */
const struct touched_path *changeset_add_unshown(struct changeset *changeset, const char *path,
                                                 const struct stat_data *entry);
