/*
 * The file operations of the view. Each change either happens whole or leaves the view as it was,
 * even across a kill. The caller checks permissions and quotas.
 *
 * -ESTALE means that the user has removed or replaced a node's project file since it was looked up.
 */
#pragma once

#include "overlay/node.h"

/* Finds a name in a directory. The caller gets a reference to the node. */
int view_lookup(struct overlay *overlay, struct node *dir, const char *name, struct node **node,
                struct stat *st);
/* Does what view_lookup() does, for a caller that needs no status. */
int view_find(struct node_ref *found, struct node *dir, const char *name);
/* Finds a path, without following symlinks. The caller gets a reference to the node. */
int view_walk(struct overlay *overlay, const char *path, struct node **node, struct stat *st);
/* Appends the names in no order. One may turn out not to exist when it is looked up. */
int view_list(struct overlay *overlay, struct node *dir, struct strvec *names);
/* A regular file's contents, in upper/ or in the project. The overlay owns the descriptor. */
int view_file_fd(struct overlay *overlay, struct node *node);
/* Stats a node's project file. If that is not open yet, opens it, which gives the status too. */
int view_stat_for_reading(struct overlay *overlay, struct node *node, struct stat *st);
int view_read_link(struct overlay *overlay, struct node *node, char **target);

/*
 * The status of the node's backing file, with the session's overrides on top. This may unlink the
 * node, as node_stat_origin() does, so keep a reference. A merged directory gets its origin's link
 * count; nlink_dir_count() has the true one.
 */
int node_stat(struct overlay *overlay, struct node *node, struct stat *st);
/* -ESTALE if the origin no longer has the node's file. A lower-only node is then unlinked. */
int node_stat_origin(struct overlay *overlay, struct node *node, struct lower_status *status);
/* The link count of a directory for which node_stat() gave `st`. Also prunes it (prune.c). */
nlink_t nlink_dir_count(struct overlay *overlay, struct node *dir, const struct stat *st);
/* Call when `name` may have become, or ceased to be, a subdirectory. `dir` may be NULL. */
void nlink_dir_note(struct lower *dir, const char *name);

struct view_name {
    struct node *dir;
    const char *name;
};

/* `wanted` gives type, mode, owner and device number. The caller gets a reference to the node. */
int view_create(struct overlay *overlay, struct node *dir, const char *name,
                const struct stat *wanted, const char *target, struct node **node);
/* link(2). The node must have been copied up. */
int view_link(struct overlay *overlay, struct node *node, struct node *dir, const char *name);
/* unlink(2), or rmdir(2) if `is_dir`. */
int view_remove(struct overlay *overlay, struct node *dir, const char *name, bool is_dir);
/* renameat2(2). It needs no copy-up. */
int view_rename(struct overlay *overlay, struct view_name from, struct view_name to,
                unsigned flags);

struct attr_change {
    bool sets_mode;
    mode_t mode;
    uid_t uid;                /* -1: unchanged */
    gid_t gid;                /* -1: unchanged */
    struct timespec times[2]; /* as in utimensat(2) */
};

/* A change that moves only the ctime. */
static inline struct attr_change attr_change_of_nothing(void)
{
    const struct timespec same = {.tv_nsec = UTIME_OMIT};

    return (struct attr_change){.uid = (uid_t)-1, .gid = (gid_t)-1, .times = {same, same}};
}

static inline struct attr_change attr_change_of_mode(mode_t mode)
{
    struct attr_change change = attr_change_of_nothing();

    change.sets_mode = true;
    change.mode = mode;
    return change;
}

/* chmod(2), chown(2) and utimensat(2). They need no copy-up. */
int view_set_attrs(struct overlay *overlay, struct node *node, const struct attr_change *change);

/* The view has only the extended attributes in "user.", because the others carry privilege. */
bool xattr_is_shown(const char *name);
ssize_t view_get_xattr(struct overlay *overlay, struct node *node, const char *name, void *value,
                       size_t size);
int view_list_xattrs(struct overlay *overlay, struct node *node, struct buf *names);
/* A NULL `value` removes the attribute. A file must have been copied up. */
int view_set_xattr(struct overlay *overlay, struct node *node, const char *name, const void *value,
                   size_t size, int flags);
