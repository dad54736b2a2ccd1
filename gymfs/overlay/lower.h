/*
 * Lower paths: the tree of the project's paths that are in use, with their masks. The overlay reads
 * the project through them. overlay.h explains the terms.
 */
#pragma once

#include "overlay/graft.h"
#include "overlay/merge_base.h"

/* Hides a lower path from its directory, and remembers what was there, for review. */
struct mask {
    struct stat_data was;
    bool has_base; /* bases/ID holds the bytes */
    uint64_t base_hash;
    enum remake remake;
};

/* A mask as it is allocated, so that `overlay->masks` can find it by inode number. */
struct indexed_mask {
    struct mask mask;
    struct table_link link;
    struct lower *lower;
};

enum {
    WATCH_NONE = 0,
    WATCH_FAILED = -1,
};

struct lower {
    struct table_link link;
    struct lower *parent;
    struct table children;
    struct node *node; /* the node whose origin this is, or NULL */
    struct mask *mask;
    struct cached_fd *fd;
    struct cached_fd *points_fd;
    struct graft_state graft; /* as of when the directory was last opened */
    struct subdirs *subdirs;  /* see nlink.c */
    struct pin_entry *pinned; /* see pin/pin_lower.c */
    uint64_t id;              /* 0 until the journal mentions it */
    uint64_t visible_key;     /* identifies the version that was last found to be no secret */
    uint64_t stashed;         /* identifies the text that git removed; see write_marks.c */
    int watch;                /* the observer's number for it, or WATCH_* */
    bool is_unmatched; /* a directory that no pattern for secrets matches, nor any above it */
    char name[];
};

DEFINE_VEC(lower_vec, struct lower);

enum {
    NO_FILE = 1 /* the inode key of a missing file, so that any file that appears counts as new */
};

struct lower_status {
    struct stat st;
    uint64_t inode_key; /* tells a file from its replacement, even if that reuses its number */
};

/* All zeros if `lower` is NULL, or is not masked. */
static inline struct mask lower_mask(const struct lower *lower)
{
    return lower && lower->mask ? *lower->mask : (struct mask){0};
}

/* A lower path without a parent. The root's name is "". */
struct lower *lower_new(const char *name);
/* NULL if the name is not in use, or if `parent` is NULL. */
struct lower *lower_find(const struct lower *parent, const char *name);
struct lower *lower_find_path(const struct overlay *overlay, const char *path);
/* Finds or adds a child. If nothing comes to refer to it, call lower_prune(). */
struct lower *lower_get(struct lower *parent, const char *name);
/* Frees a lower path that has no children, and that nothing else refers to. */
void lower_free(struct overlay *overlay, struct lower *lower);
/* Frees the lower path, and then its parents, for as long as nothing refers to them. */
void lower_prune(struct overlay *overlay, struct lower *lower);
/* Appends `top` and all beneath it, parents first. */
void lower_collect(struct lower *top, struct lower_vec *lowers);
/* The path from the project's top, for the caller to free. */
char *lower_path(const struct lower *lower);
/* Changes memory only; txn_mask() also writes the journal. NULL unmasks. */
void lower_set_mask(struct overlay *overlay, struct lower *lower, const struct mask *mask);
void lower_register(struct overlay *overlay, struct lower *lower, uint64_t id);

/* An O_PATH descriptor that the overlay owns. -ENOENT if the project has no directory there. */
int lower_dir_fd(struct overlay *overlay, struct lower *lower);
/* Like lower_dir_fd(), for the project as it is now, even if the session is pinned. */
int lower_project_dir_fd(struct overlay *overlay, struct lower *lower);
/* Closes the descriptors and watches at and beneath a directory that the user has replaced. */
void lower_close_tree(struct overlay *overlay, struct lower *top);
/*
 * Moves the nodes at and beneath `old` to the name that the user has given it, which must not be in
 * use. Returns false, and does nothing, if the session has touched any of them.
 */
bool lower_follow_rename(struct overlay *overlay, struct lower *old, struct lower *dir,
                         const char *name);
/* -ENOENT also for a hidden file (secrets.h). */
int lower_stat(struct overlay *overlay, struct lower *lower, struct lower_status *status);
/* Stats any name in `dir`, hidden or not. The name needs no lower path. */
int lower_stat_unfiltered(struct overlay *overlay, struct lower *dir, const char *name,
                          struct lower_status *status);
/* Stats a name in an open directory, or with "" the open file itself. */
int lower_stat_at(int dir_fd, const char *name, struct lower_status *status);
/* Opens a regular file for the caller to read and close. -ENOENT for a hidden or other file. */
int lower_open(struct overlay *overlay, struct lower *lower, struct lower_status *status);
/* Opens a regular file as it is, hidden or not, for the caller to read and close. */
int lower_open_unfiltered(struct overlay *overlay, struct lower *lower);
int lower_read_link(struct overlay *overlay, struct lower *lower, char **target);
int lower_list(struct overlay *overlay, struct lower *lower, struct strvec *names);

bool project_is_git_dir(int project_fd);
/* Whether the lower path lies beneath a git directory. */
bool lower_is_in_git(const struct overlay *overlay, const struct lower *lower);
/* Whether `dir` is a .git, or the directory in one that a submodule or linked work tree uses. */
bool lower_is_git_dir(struct overlay *overlay, struct lower *dir);
