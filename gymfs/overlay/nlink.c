/*
 * Link counts, when both the session and the user make changes.
 *
 * A directory counts 2, and one for each subdirectory. For a merged directory that is the project's
 * count, plus the session's subdirectories, less those of the project that a mask or a dentry
 * hides. The kernel asks after every change, so the hidden ones are remembered, and only the names
 * that have changed since are checked.
 *
 * A file with several names in the project has a node for each. A name *leaves* the file when the
 * session deletes or changes it, and the others then count one link less.
 */
#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/io_error.h"
#include "overlay/overlay_internal.h"

#include <sys/param.h>

/* After more changes than this between two counts, as in a merge, all names are checked. */
enum {
    MAX_DIRTY = 256
};

struct subdirs {
    struct timespec ctime; /* of the project's directory, when all its names were last checked */
    struct table masked;   /* id map, by the hash of the name */
    struct strvec dirty;   /* the names to check again */
};

void nlink_dir_forget(struct lower *dir)
{
    if (!dir || !dir->subdirs)
        return;
    id_map_clear(&dir->subdirs->masked);
    vec_free_items(&dir->subdirs->dirty);
    free(TAKE_PTR(dir->subdirs));
}

void nlink_dir_note(struct lower *dir, const char *name)
{
    if (dir && dir->subdirs && dir->subdirs->dirty.count < MAX_DIRTY)
        vec_push(&dir->subdirs->dirty, xstrdup(name));
    else
        nlink_dir_forget(dir);
}

static void check_name(struct overlay *overlay, const struct node *dir, const char *name)
{
    struct table *masked = &dir->origin->subdirs->masked;
    const struct lower *lower = lower_find(dir->origin, name);
    struct lower_status status;

    id_map_remove(masked, hash_string(name), masked);
    if (((lower && lower->mask) || dentry_find(dir, name)) &&
        lower_stat_unfiltered(overlay, dir->origin, name, &status) == 0 &&
        S_ISDIR(status.st.st_mode))
        id_map_add(masked, hash_string(name), masked);
}

static void mark_all_dirty(struct overlay *overlay, struct node *dir, struct timespec ctime)
{
    prune_dir(overlay, dir);
    nlink_dir_forget(dir->origin);
    struct subdirs *subdirs = dir->origin->subdirs = xzalloc(sizeof *subdirs);
    subdirs->ctime = ctime;
    TABLE_EACH (link, &dir->dentries)
        vec_push(&subdirs->dirty, xstrdup(CONTAINER_OF(link, struct dentry, link)->name));
    TABLE_EACH (link, &dir->origin->children) {
        const struct lower *child = CONTAINER_OF(link, struct lower, link);
        if (child->mask)
            vec_push(&subdirs->dirty, xstrdup(child->name));
    }
}

static nlink_t count_inherited(struct overlay *overlay, struct node *dir, const struct stat *origin)
{
    if (!dir->origin->subdirs || !same_time(dir->origin->subdirs->ctime, origin->st_ctim))
        mark_all_dirty(overlay, dir, origin->st_ctim);
    struct subdirs *subdirs = dir->origin->subdirs;
    nlink_t all = origin->st_nlink - 2;

    for (size_t i = 0; all > 0 && i < subdirs->dirty.count; i++)
        check_name(overlay, dir, subdirs->dirty.items[i]);
    vec_free_items(&subdirs->dirty);
    /* The user may have made one since the count was read. */
    return all - MIN(all, subdirs->masked.count);
}

nlink_t nlink_dir_count(struct overlay *overlay, struct node *dir, const struct stat *st)
{
    struct lower_status status;

    /* The journal mentions the origin of each directory that has masks or entries. */
    if (!dir_is_merged(dir) || !dir->origin->id)
        return st->st_nlink;
    if (lower_stat(overlay, dir->origin, &status) < 0 || !S_ISDIR(status.st.st_mode)) {
        prune_dir(overlay, dir);
        return 2 + dir->subdirs;
    }
    /* With a count of 1, a file system such as btrfs says that it does not count subdirectories. */
    if (status.st.st_nlink < 2)
        return 1;
    unsigned mark = io_error_seq();
    nlink_t inherited = count_inherited(overlay, dir, &status.st);
    if (io_error_since(mark) < 0)
        nlink_dir_forget(dir->origin);
    return 2 + dir->subdirs + inherited;
}

static bool has_left(const struct lower *masked)
{
    const struct node *node = masked->node;

    return !node || node->unlinked || node_attrs(node).overrides & OVERRIDE_INO;
}

/* The inode key of the project's file, or 0 if there is none. */
static uint64_t inode_key_at(struct overlay *overlay, struct lower *lower)
{
    struct lower_status status;
    int r = lower_stat_unfiltered(overlay, lower->parent, lower->name, &status);

    return r < 0 ? 0 : status.inode_key;
}

nlink_t nlink_file_count(struct overlay *overlay, const struct lower_status *status)
{
    nlink_t count = status->st.st_nlink;

    if (count < 2)
        return count;
    TABLE_MATCHES (link, &overlay->masks, hash_number(status->st.st_ino)) {
        struct lower *masked = CONTAINER_OF(link, struct indexed_mask, link)->lower;
        if (count > 1 && has_left(masked) && inode_key_at(overlay, masked) == status->inode_key)
            count--;
    }
    return count;
}

static void notify_other_names(struct overlay *overlay, uint64_t inode_key,
                               const struct node *known)
{
    TABLE_MATCHES (link, &overlay->by_inode_key, inode_key) {
        struct node *other = CONTAINER_OF(link, struct node, by_inode_key);
        if (other != known && !other->in_upper)
            overlay->observer->attrs_changed(overlay->observer_context, other);
    }
}

void nlink_file_note_leaving(struct overlay *overlay, const struct node *node)
{
    if (overlay->observer && !S_ISDIR(node->type) && !node_has_lost_origin(node))
        notify_other_names(overlay, node->by_inode_key.hash, node);
}

void nlink_file_note_return(struct overlay *overlay, struct lower *lower)
{
    if (overlay->observer)
        notify_other_names(overlay, inode_key_at(overlay, lower), lower->node);
}
