/*
 * Nodes are the files and directories of the view, and dentries are the names that the session has
 * given to them (see overlay.h). A node is in one of three states:
 *
 *   lower-only  It shows through from the project. It has no dentry, and lives only while someone
 *               refers to it.
 *   recorded    It has dentries, and an id in the journal. A recorded file that is not in upper/ is
 *               a *metacopy*: the session has its name and attributes, but its data is in lower.
 *   unlinked    It has left the view, but may still be open.
 *
 * A node stays the same object from one state to the next, which is why descriptors, mappings and
 * locks survive a copy-up. The functions here change only memory.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/lower.h"

enum {
    ROOT_ID = 1 /* of the root node, and of the root lower path */
};

/* These numbers are stored in the journal. */
enum attr_flag {
    OVERRIDE_MODE = 1 << 0,
    OVERRIDE_OWNER = 1 << 1,
    OVERRIDE_TIMES = 1 << 2, /* but a file in upper/ carries its times itself */
    OVERRIDE_INO = 1 << 3,
    OVERRIDE_XATTRS = 1 << 4,    /* a directory's are in upper/, although it has an origin */
    TIMES_DIRTY = 1 << 5,        /* a directory's newest times are in memory only */
    OPAQUE = 1 << 6,             /* a directory shows only its dentries, despite its origin */
    KEEP_IF_LOWER_GONE = 1 << 7, /* a directory was changed after the user had removed it */
    COPIED_UP = 1 << 8,          /* a file is in upper/, unless a power cut has lost the copy */
    CUT_SHORT = 1 << 9,          /* see merge_base.h */
    HAS_VERSION = 1 << 10,       /* a checkpoint refers to a written file's bytes */
    MARKERS_UNREAD = 1 << 11,    /* `gym update` has marked conflicts in the file */
};

/* The first `size` bytes of a written file; see history/overlay_history.h. */
struct written_version {
    uint64_t id;
    uint64_t size;
    struct timespec mtime; /* in a node: 0 once the file has been touched or appended to */
};

/* What the view shows in place of what the backing file says. */
struct attrs {
    uint32_t overrides; /* enum attr_flag */
    mode_t mode;
    uid_t uid;
    gid_t gid;
    uint64_t ino;
    struct timespec atime;
    struct timespec mtime;
    struct timespec ctime;
    struct timespec origin_mtime; /* the times above apply until the user changes this */
    struct written_version version;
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
    struct table_link by_inode_key; /* its hash is the origin's last known inode key, or 0 */
    struct lower *origin;
    struct dentry *names;  /* the dentries that lead to it */
    struct table dentries; /* a directory's children */
    struct attrs *attrs;
    struct cached_fd *fd;
    uint64_t id; /* 0 unless it is recorded */
    uint64_t refs;
    uint64_t ino;           /* as shown; 0 until first asked for */
    uint64_t size;          /* in upper/ */
    uint64_t charged_bytes; /* its size in upper/, or that of the copy that is being made */
    char *last_path;        /* of a written file that is unlinked; else NULL */
    uint32_t links;
    uint32_t subdirs;       /* among its dentries */
    uint32_t charged_files; /* its share of the overlay's usage */
    mode_t type;
    bool in_upper : 1;
    bool unlinked : 1;
    unsigned usage_class : 2; /* enum usage_class */

    /* The remaining fields are the daemon's; see daemon/kernel_cache.h. */
    bool copying : 1;        /* a worker is copying it up */
    bool is_temporary : 1;   /* see quota_is_temporary() */
    bool was_read : 1;       /* so the kernel may hold its pages */
    bool is_new_dir : 1;     /* its contents have yet to get their events (daemon/view_events.c) */
    bool was_looked_up : 1;  /* by anyone but a raiser */
    uint32_t pending_events; /* that need the kernel to look up a name in this directory */
    struct {
        uint64_t data_version;
        off_t size;
        off_t largest_size; /* the kernel may have discarded the later ones */
        bool was_edited;    /* in the project, since its last read */
        uint32_t requester; /* the thread that attributes were last sent to */
    } kernel_cached;
};

DEFINE_VEC(node_vec, struct node);

struct node *node_new(mode_t type);
struct node *node_ref(struct node *node);
/* Frees a node that is left with no reference and no name. */
void node_unref(struct overlay *overlay, struct node *node, uint64_t count);
/* Drops one reference to each node, and empties the vector. */
void nodes_unref(struct overlay *overlay, struct node_vec *nodes);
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

/* Whether the contents are in upper/. Never so for a directory, which there only holds files. */
static inline bool node_is_written(const struct node *node)
{
    return node->in_upper && !S_ISDIR(node->type);
}

/*
 * Whether a file is unlinked because the user removed or replaced it. Whoever opened its name a
 * moment too early means to change the replacement, so a change must fail with -ESTALE.
 */
static inline bool node_is_stale(const struct node *node)
{
    return node->unlinked && !node->origin && !node->in_upper && !S_ISDIR(node->type);
}

/* Whether the last stat of the origin found that the user has removed the node's file. */
static inline bool node_has_lost_origin(const struct node *node)
{
    return node->by_inode_key.hash == NO_FILE;
}

static inline struct attrs node_attrs(const struct node *node)
{
    return node->attrs ? *node->attrs : (struct attrs){0};
}

/* Whether a power cut has lost the node's copy in upper/, so that it shows its origin again. */
static inline bool node_has_lost_copy(const struct node *node)
{
    return node_attrs(node).overrides & COPIED_UP && !node->in_upper;
}

/* Whether the directory shows the names in its origin, besides its dentries. */
static inline bool dir_is_merged(const struct node *dir)
{
    return dir->origin && !dir->unlinked && !(dir->attrs && dir->attrs->overrides & OPAQUE);
}

/* Tells the observer, if there is one, that a name has changed. `dir` may be NULL. */
void observe_name_change(const struct overlay *overlay, struct node *dir, const char *name);
void observe_node_change(const struct overlay *overlay, struct node *node);

void node_register(struct overlay *overlay, struct node *node, uint64_t id);
void node_set_origin(struct overlay *overlay, struct node *node, struct lower *origin);
void node_set_inode_key(struct overlay *overlay, struct node *node, uint64_t inode_key);
void node_set_attrs(struct overlay *overlay, struct node *node, const struct attrs *attrs);
/* Also updates the overlay's usage. */
void node_set_in_upper(struct overlay *overlay, struct node *node, bool in_upper);
/* Sets the size in upper/, and updates the overlay's usage. */
void node_set_size(struct overlay *overlay, struct node *node, uint64_t size);
/* Takes a node that has no name left out of the view, with all beneath it. It may be freed. */
void node_unlink(struct overlay *overlay, struct node *node);
/* Unlinks a lower-only node whose file the user has removed or replaced, and clears its origin. */
void node_detach(struct overlay *overlay, struct node *node);
/* Makes an unlinked node the lower-only node of `origin`, with the inode number that it had. */
void node_reattach(struct overlay *overlay, struct node *node, struct lower *origin);

struct dentry *dentry_find(const struct node *dir, const char *name);
void dentry_add(struct overlay *overlay, struct node *dir, const char *name, struct node *node);
/* Leaves it to the caller to unlink a node that has lost its last name. */
void dentry_remove(struct overlay *overlay, struct dentry *dentry);
struct dentry *dentry_at(const struct overlay *overlay, const char *path);
/* Appends the dentries beneath `dir`, at any depth, parents first. */
void dentry_collect(const struct node *dir, struct dentry_vec *dentries);

/* A directory that shows the node, and its name there. NULL for the root, or if there is none. */
struct node *node_parent(const struct node *node, const char **name);
/* The path of `name` in `dir`, for the caller to free. `name` may be "". */
char *node_path(const struct node *dir, const char *name);
/* Whether a recorded node's only name is the one at which its directory would show its origin. */
bool node_name_unchanged(const struct node *node);
/* Whether a recorded node's path in the view is its origin's path in the project. */
bool node_path_unchanged(const struct node *node);
/* The lower path that `name` in `dir` stands in front of, or NULL if that is not in use. */
struct lower *lower_beneath(const struct node *dir, const char *name);
