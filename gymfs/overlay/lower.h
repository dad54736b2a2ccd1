/*
 * The paths of the project that are in use. A lower path is a path and not a file: whatever the
 * host puts there is what it means. Nothing here writes to the project.
 */
#pragma once

#include "lib/stat_data.h"
#include "lib/vec.h"
#include "overlay/overlay.h"

/* How the view's file at a masked path came about. */
enum remake {
    REMAKE_NONE,     /* by changing the project's, or by renaming another over it */
    REMAKE_CHECKOUT, /* by deleting it and making a new one, perhaps in a checkout by git */
    REMAKE_PLAIN,    /* likewise, but in no checkout, or it has its bytes from before that again */
    REMAKE_REFUSED,  /* it was deleted, and there was no room for the new one */
};

struct mask {
    struct stat_data was;
    bool has_base; /* bases/ID holds the bytes */
    uint64_t base_hash;
    enum remake remake;
};

struct listed_mask {
    struct mask mask;
    struct table_link link; /* in the overlay's masks */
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
    struct node *node; /* the one whose origin this is */
    struct mask *mask;
    struct cached_fd *fd;
    struct subdirs *subdirs;
    uint64_t id;          /* 0 until the journal mentions it */
    uint64_t visible_key; /* the grounds on which it was last found to be no secret */
    uint64_t stashed;     /* a mark of the session's text that git has removed; see merge_base.c */
    int watch;            /* the observer's number for it, or WATCH_* */
    bool is_unmatched;    /* a directory that no pattern for secrets matches, nor any above it */
    char name[];
};

DEFINE_VEC(lower_vec, struct lower);

enum {
    NO_FILE = 1 /* the inode key of what is missing, so that whatever comes next is a successor */
};

struct lower_status {
    struct stat st;
    uint64_t inode_key; /* tells this file from its successor, even if that reuses its number */
};

/* All zeros if there is no lower path, or it is not masked. */
static inline struct mask lower_mask(const struct lower *lower)
{
    return lower && lower->mask ? *lower->mask : (struct mask){0};
}

struct lower *lower_new_root(void);
struct lower *lower_find(const struct lower *parent, const char *name);
/* Finds or adds. One that nothing comes to refer to needs a lower_prune(). */
struct lower *lower_get(struct lower *parent, const char *name);
struct lower *lower_find_path(const struct overlay *overlay, const char *path);
/* For one that has no children, and that nothing else refers to. */
void lower_free(struct overlay *overlay, struct lower *lower);
/* Frees the lower path, and then its parents, for as long as nothing refers to them. */
void lower_prune(struct overlay *overlay, struct lower *lower);
/* Appends `top` and all beneath it, parents first. */
void lower_collect(struct lower *top, struct lower_vec *lowers);
char *lower_path(const struct lower *lower);
/* NULL unmasks. */
void lower_set_mask(struct overlay *overlay, struct lower *lower, const struct mask *mask);
void lower_register(struct overlay *overlay, struct lower *lower, uint64_t id);

/* An O_PATH descriptor that stays the overlay's. -ENOENT if the project has no directory there. */
int lower_dir_fd(struct overlay *overlay, struct lower *lower);
/* Lets go of the descriptors and watches at and beneath a directory that the host has replaced. */
void lower_close_tree(struct overlay *overlay, struct lower *top);
/* What secrets.h hides is -ENOENT, here and in lower_open(). */
int lower_stat(struct overlay *overlay, struct lower *lower, struct lower_status *seen);
/* For a name that may have no lower path. Nothing is hidden from this. */
int lower_stat_unfiltered(struct overlay *overlay, struct lower *dir, const char *name,
                          struct lower_status *seen);
/* A regular file, for reading; the caller closes it. -ENOENT if something else is there. */
int lower_open(struct overlay *overlay, struct lower *lower, struct lower_status *seen);
int lower_read_link(struct overlay *overlay, struct lower *lower, char **target);
int lower_list(struct overlay *overlay, struct lower *lower, struct strvec *names);

/* Where a project keeps git's own files. */

/* Whether the project is itself one: a bare repository, or what linked work trees share. */
bool project_is_git_dir(int project_fd);
/* Whether it lies beneath a git directory. */
bool lower_is_in_git(const struct overlay *overlay, const struct lower *lower);
/* A .git, or within one the directory of a submodule or of a linked work tree. */
bool lower_is_git_dir(struct overlay *overlay, struct lower *dir);
