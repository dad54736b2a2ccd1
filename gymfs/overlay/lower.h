/*
 * The paths of the project that are in use. A source is a path and not a file: whatever the host
 * puts there is what it means. Nothing here writes to the project.
 */
#pragma once

#include "lib/stat_data.h"
#include "overlay/overlay.h"

/* How the view's file at a covered path came about. */
enum remake {
    REMAKE_NONE,     /* by changing the project's, or by renaming another over it */
    REMAKE_CHECKOUT, /* by deleting it and making a new one, perhaps in a checkout by git */
    REMAKE_PLAIN,    /* likewise, but in no checkout, or it has its bytes from before that again */
    REMAKE_REFUSED,  /* it was deleted, and there was no room for the new one */
};

struct cover {
    struct identity was;
    bool has_base; /* bases/ID holds the bytes */
    uint64_t base_hash;
    enum remake remake;
};

struct listed_cover {
    struct cover cover;
    struct table_link link; /* in the layer's covers */
    struct source *source;
};

enum {
    WATCH_NONE = 0,
    WATCH_FAILED = -1,
};

struct source {
    struct table_link link;
    struct source *parent;
    struct table children;
    struct node *node; /* the one whose origin this is */
    struct cover *cover;
    struct cached_fd *fd;
    struct subdirs *subdirs;
    uint64_t id;         /* 0 until the journal mentions it */
    uint64_t cleared_on; /* the grounds on which it was last found to be no secret */
    uint64_t stashed;    /* a mark of the session's text that git has removed; see merge_base.c */
    int watch;           /* the observer's number for it, or WATCH_* */
    bool is_unmatched;   /* a directory that no pattern for secrets matches, nor any above it */
    char name[];
};

enum {
    NO_FILE = 1 /* the fingerprint of what is missing, so that whatever comes next is a successor */
};

struct sighting {
    struct stat st;
    uint64_t fingerprint; /* tells this file from its successor, even if that reuses its number */
};

/* All zeros if there is no source, or it is not covered. */
static inline struct cover source_cover(const struct source *source)
{
    return source && source->cover ? *source->cover : (struct cover){0};
}

struct source *source_new_root(void);
struct source *source_find(const struct source *parent, const char *name);
/* Finds or adds. One that nothing comes to refer to needs a source_prune(). */
struct source *source_get(struct source *parent, const char *name);
struct source *source_find_path(const struct layer *layer, const char *path);
/* For one that has no children, and that nothing else refers to. */
void source_free(struct layer *layer, struct source *source);
/* Frees the source, and then its parents, for as long as nothing refers to them. */
void source_prune(struct layer *layer, struct source *source);
/* Appends `top` and all beneath it, parents first. */
void source_collect(struct source *top, struct vec *sources);
char *source_path(const struct source *source);
/* NULL uncovers. */
void source_set_cover(struct layer *layer, struct source *source, const struct cover *cover);
void source_register(struct layer *layer, struct source *source, uint64_t id);

/* An O_PATH descriptor that stays the layer's. -ENOENT if the project has no directory there. */
int source_dir_fd(struct layer *layer, struct source *source);
/* Lets go of the descriptors and watches at and beneath a directory that the host has replaced. */
void source_close_tree(struct layer *layer, struct source *top);
/* What secrets.h hides is -ENOENT, here and in source_open(). */
int source_look(struct layer *layer, struct source *source, struct sighting *seen);
/* For a name that may have no source. Nothing is hidden from this. */
int source_look_inside(struct layer *layer, struct source *dir, const char *name,
                       struct sighting *seen);
/* A regular file, for reading; the caller closes it. -ENOENT if something else is there. */
int source_open(struct layer *layer, struct source *source, struct sighting *seen);
int source_read_link(struct layer *layer, struct source *source, char **target);
int source_list(struct layer *layer, struct source *source, struct vec *names);
