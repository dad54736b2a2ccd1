/*
 * The files of the view, and the names that the session holds for them. A node is one of:
 *
 *   plain     it falls through from the project. It lives only while someone refers to it.
 *   held      it has entries, and an id in the journal. If it is not in upper/ it is *borrowed*:
 *             its contents are still its origin's.
 *   gone      it has left the view, but is still open.
 *
 * A node stays the same node from one state to the next, which is why descriptors, mappings and
 * locks survive a copy-up. Nothing here touches the disk.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/lower.h"

enum {
    ROOT_ID = 1 /* of the root node, and of the root lower path */
};

enum attr_flag {
    OVERRIDE_MODE = 1 << 0,
    OVERRIDE_OWNER = 1 << 1,
    OVERRIDE_TIMES = 1 << 2, /* but a file in upper/ carries its times itself */
    OVERRIDE_INO = 1 << 3,
    OVERRIDE_XATTRS = 1 << 4, /* a directory's are in upper/, although it has an origin */
    /* A directory's times move on in memory only; after a crash they are estimated. */
    TIMES_DIRTY = 1 << 5,
    OPAQUE = 1 << 6, /* a directory shows its entries alone, although it has an origin */
    KEEP_IF_LOWER_GONE =
        1 << 7,         /* a directory's names were changed after the host had removed it */
    COPIED_UP = 1 << 8, /* a file is no longer borrowed, unless a power cut has taken the copy */
    CUT_SHORT = 1 << 9, /* see cut_short.h */
};

/* What the view shows in place of what the backing file says. */
struct attrs {
    uint32_t overrides;
    mode_t mode;
    uid_t uid;
    gid_t gid;
    uint64_t ino;
    struct timespec atime;
    struct timespec mtime;
    struct timespec ctime;
    struct timespec origin_mtime; /* own times hold until the host changes this */
};

struct dentry {
    struct table_link link;
    struct node *dir;
    struct node *node;
    struct dentry *next_name; /* of the same node */
    bool found_in_upper;      /* while loading */
    bool is_synced;           /* the daemon's: a power cut would keep it in upper/ */
    char name[];
};

DEFINE_VEC(dentry_vec, struct dentry);

struct node {
    struct table_link by_inode_key; /* its hash is the origin's last inode key, or 0 */
    struct lower *origin;
    struct dentry *names;
    struct table entries;
    struct attrs *attrs;
    struct cached_fd *fd;
    uint64_t id;
    uint64_t refs;
    uint64_t ino;  /* as shown; 0 until first asked for */
    uint64_t size; /* in upper/ */
    uint32_t links;
    uint32_t subdirs; /* among its entries */
    uint32_t charged_files;
    mode_t type;
    bool in_upper : 1;
    bool unlinked : 1;
    bool size_exempt : 1; /* its last name was free of the limit on a file's size */

    /* The daemon's; see cache_validate.h. */
    bool copying : 1;
    bool was_read : 1;
    struct {
        uint64_t stamp;
        off_t size;
        off_t largest_size; /* the kernel may have discarded the later ones */
        bool of_an_edit;    /* since its last read */
        uint32_t asker;     /* see attr_race.h */
    } kernel_cached;
};

DEFINE_VEC(node_vec, struct node);

struct node *node_new(mode_t type);
struct node *node_ref(struct node *node);
/* Frees a node that is left with no reference and no name. */
void node_unref(struct overlay *overlay, struct node *node, uint64_t count);
void node_free(struct overlay *overlay, struct node *node);

/* A reference that ends with its scope. */
struct node_ref {
    struct overlay *overlay;
    struct node *node;
};
#define AUTO_REF AUTO(node_ref_release)
void node_ref_release(struct node_ref *ref);

static inline bool node_is_lower_only(const struct node *node)
{
    return !node->id && !node->unlinked;
}

/* Whether the contents are in upper/ alone. A directory there only holds the written files. */
static inline bool node_is_written(const struct node *node)
{
    return node->in_upper && !S_ISDIR(node->type);
}

/*
 * Whether it is gone because the host removed or replaced it. Whoever opened its name a moment too
 * early means to change the successor, so a change must fail (-ESTALE) rather than go nowhere.
 */
static inline bool node_is_stale(const struct node *node)
{
    return node->unlinked && !node->origin && !node->in_upper && !S_ISDIR(node->type);
}

/* Whether the last look found that the host has taken the node's file from its origin. */
static inline bool node_has_lost_origin(const struct node *node)
{
    return node->by_inode_key.hash == NO_FILE;
}

static inline struct attrs node_attrs(const struct node *node)
{
    return node->attrs ? *node->attrs : (struct attrs){0};
}

/* Then it shows its origin again, which is not what it last held. */
static inline bool node_has_lost_copy(const struct node *node)
{
    return node_attrs(node).overrides & COPIED_UP && !node->in_upper;
}

static inline bool dir_is_merged(const struct node *dir)
{
    return dir->origin && !dir->unlinked && !(dir->attrs && dir->attrs->overrides & OPAQUE);
}

/* These two tell the observer, if there is one, and unless the node is NULL. */
void observe_name_change(const struct overlay *overlay, struct node *dir, const char *name);
void observe_node_change(const struct overlay *overlay, struct node *node);

void node_register(struct overlay *overlay, struct node *node, uint64_t id);
void node_set_origin(struct overlay *overlay, struct node *node, struct lower *origin);
void node_set_inode_key(struct overlay *overlay, struct node *node, uint64_t inode_key);
void node_set_attrs(struct overlay *overlay, struct node *node, const struct attrs *attrs);
/* These two keep the overlay's usage. */
void node_set_in_upper(struct overlay *overlay, struct node *node, bool in_upper);
void node_set_size(struct overlay *overlay, struct node *node, uint64_t size);
/* Takes a node that has no name left out of the view, with all beneath it. It may be freed. */
void node_unlink(struct overlay *overlay, struct node *node);
/* Retires a plain node whose file the host has removed or replaced. */
void node_detach(struct overlay *overlay, struct node *node);
/* Makes a node that is gone the plain node of `origin`, with the inode number that it had. */
void node_reattach(struct overlay *overlay, struct node *node, struct lower *origin);

struct dentry *dentry_find(const struct node *dir, const char *name);
void dentry_add(struct overlay *overlay, struct node *dir, const char *name, struct node *node);
/* Leaves it to the caller to retire the node. */
void dentry_remove(struct overlay *overlay, struct dentry *entry);
struct dentry *dentry_at(const struct overlay *overlay, const char *path);
/* Appends the entries beneath `dir`, at any depth, parents first. */
void dentry_collect(const struct node *dir, struct dentry_vec *entries);

/* A directory that shows the node, and its name there. NULL for the root, or if there is none. */
struct node *node_parent(const struct node *node, const char **name);
/* The path of `name` in `dir`; `name` may be "". */
char *node_path(const struct node *dir, const char *name);
/* Whether a held node stands where its directory would show its origin anyway. */
bool node_name_unchanged(const struct node *node);
/* Whether a held node's path in the view is its origin's path in the project. */
bool node_path_unchanged(const struct node *node);
