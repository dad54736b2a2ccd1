/*
 * Changing the view. Each call either happens whole or leaves the view as it was, also across a
 * kill. Permissions and quotas are the caller's to check.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/journal/txn.h"

/* `wanted` gives type, mode, owner and device number. The caller gets a reference to the node. */
int view_create(struct overlay *overlay, struct node *dir, const char *name,
                const struct stat *wanted, const char *target, struct node **node);
/* The node must be in upper/. */
int view_link(struct overlay *overlay, struct node *node, struct node *dir, const char *name);
/* unlink(2), or rmdir(2) if `is_dir`. */
int view_remove(struct overlay *overlay, struct node *dir, const char *name, bool is_dir);

struct dir_name {
    struct node *dir;
    const char *name;
};

DEFINE_VEC(dir_name_vec, struct dir_name);

/* renameat2(2). No contents are copied. */
int view_rename(struct overlay *overlay, struct dir_name from, struct dir_name to, unsigned flags);

struct attr_change {
    bool sets_mode;
    mode_t mode;
    uid_t uid;                /* -1: unchanged */
    gid_t gid;                /* likewise */
    struct timespec times[2]; /* as in utimensat(2) */
};

/* It moves the change time all the same. */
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

/* No contents are copied. */
int view_set_attrs(struct overlay *overlay, struct node *node, const struct attr_change *change);

/* Shared by removing and renaming: what must be done before and after `node` loses this name. */
int removal_prepare(struct txn *txn, struct dir_name place, struct node *node);
void removal_complete(struct overlay *overlay, struct node *node);
/* Writes the change, with the removal of the name from upper/ if it is there. */
int removal_commit(struct txn *txn, struct dir_name place, const struct node *node);
/* The same, but the file moves to `keep_as` in the session's folder, if that is given and works. */
int removal_commit_keeping(struct txn *txn, struct dir_name place, const struct node *node,
                           const char *keep_as);
