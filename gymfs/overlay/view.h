/*
 * Reading the view. -ESTALE means that the host has removed or replaced a node's file since it was
 * looked up.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/journal/journal.h"
#include "overlay/node.h"

/* The caller gets a reference to the node. */
int view_lookup(struct overlay *overlay, struct node *dir, const char *name, struct node **node,
                struct stat *st);
int view_walk(struct overlay *overlay, const char *path, struct node **node, struct stat *st);
/* Appends the names in no order. One may turn out not to exist when it is looked up. */
int view_list(struct overlay *overlay, struct node *dir, struct strvec *names);
/* 0 if it is, else -ENOTEMPTY or another error. */
int view_require_empty(struct overlay *overlay, struct node *dir);
/* A regular file's contents, wherever they are. The descriptor stays the overlay's. */
int view_file_fd(struct overlay *overlay, struct node *node);
/* The status of a node's file in the project. One that is not open yet is opened, which tells it
 * too. */
int view_stat_for_reading(struct overlay *overlay, struct node *node, struct stat *st);
int view_read_link(struct overlay *overlay, struct node *node, char **target);
/* Whether the path is free of the limit on a file's size. */
bool view_is_size_exempt(const struct overlay *overlay, const struct node *dir, const char *name);

/* What stat() says of a node: its backing file's status, with the session's own on top. */

/*
 * A look at the origin has the effects of node_stat_origin(), so hold a reference. The link
 * count of a directory that falls through is its origin's; nlink_dir.h has the true one.
 */
int node_stat(struct overlay *overlay, struct node *node, struct stat *st);
/* The same for a node whose origin has just been seen. */
void node_stat_from(struct overlay *overlay, struct node *node, const struct lower_status *seen,
                    struct stat *st);

/* -ESTALE if the origin no longer holds the node's file. A plain node is then detached. */
int node_stat_origin(struct overlay *overlay, struct node *node, struct lower_status *seen);
/* The same, for a look that the caller took, with `result`. */
int node_check_origin(struct overlay *overlay, struct node *node, int result,
                      const struct lower_status *seen);

/* Makes the times that the node shows now its own, in `attrs`. */
int node_freeze_times(struct overlay *overlay, struct node *node, struct attrs *attrs);
/* Likewise mode, owner, times and number: all that it needs to go on without its origin. */
int node_freeze_all(struct overlay *overlay, struct node *node, struct attrs *attrs);
/* An inode number that no other node has had, for the node with this id. */
uint64_t fresh_ino(uint64_t id);
/*
 * The clock that stamps files runs up to a tick behind the one that we can read, and make(1)
 * compares the two kinds of time. So the file system tells the time.
 */
struct timespec file_clock(const struct overlay *overlay);

/*
 * A directory's link count is 2 and one for each subdirectory. Where host and session both have a
 * say, that is the project's count, plus the session's subdirectories, less those of the project
 * that are *masked* by a mask or an entry. The kernel asks after every change, so the masked ones
 * are remembered, and only the names that have changed since are looked at.
 */

/* For a directory whose node_stat() gave `st`. It drops the directory's abandoned entries. */
nlink_t nlink_dir_count(struct overlay *overlay, struct node *dir, const struct stat *st);
/* Call when `name` may have become, or ceased to be, a masked subdirectory. `dir` may be NULL. */
void nlink_dir_note(struct lower *dir, const char *name);
/* The same for all names. */
void nlink_dir_forget(struct lower *dir);

/*
 * Changing the view. Each call either happens whole or leaves the view as it was, also across a
 * kill. Permissions and quotas are the caller's to check.
 */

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

/* Extended attributes. Only "user." ones exist in the view: the others carry privilege. */

/* As the system calls. A file's must be in upper/ before they are changed; NULL removes one. */
ssize_t view_get_xattr(struct overlay *overlay, struct node *node, const char *name, void *value,
                       size_t size);
int view_list_xattrs(struct overlay *overlay, struct node *node, struct buf *names);
int view_set_xattr(struct overlay *overlay, struct node *node, const char *name, const void *value,
                   size_t size, int flags);

bool xattr_is_shown(const char *name);
/* Leaves out those that `to` cannot hold, or that we may not read. Either may be O_PATH. */
int copy_xattrs(int from, int to);

/*
 * A program that is refused room has usually emptied its file first, or deleted it. What is left is
 * nobody's intent, so it is marked for review to hold back.
 */

/* Call with the result of each change to a file's contents. Returns that result. */
int cut_short_note_write(struct overlay *overlay, struct node *file, int result);
/* The same for the making of a file. */
int cut_short_note_create(struct overlay *overlay, const struct node *dir, const char *name,
                          int result);
/* A truncation clears the mark, since that is how a rewrite begins or ends. */
void cut_short_set(struct overlay *overlay, struct node *file, bool is_cut_short);
