#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/io_error.h"
#include "lib/table.h"
#include "overlay/overlay_internal.h"
#include "overlay/view.h"

#include <sys/param.h>

/* More changes than this without a question, as in a merge, and it is as well to start anew. */
enum {
    MAX_DOUBTS = 256
};

struct subdirs {
    struct timespec ctime; /* of the project's directory, when all its names were last judged */
    struct table masked;   /* id map, by the hash of the name */
    struct strvec doubts;  /* names */
};

void nlink_dir_forget(struct lower *dir)
{
    if (!dir || !dir->subdirs)
        return;
    id_map_clear(&dir->subdirs->masked);
    vec_free_items(&dir->subdirs->doubts);
    free(TAKE_PTR(dir->subdirs));
}

void nlink_dir_note(struct lower *dir, const char *name)
{
    if (dir && dir->subdirs && dir->subdirs->doubts.count < MAX_DOUBTS)
        vec_push(&dir->subdirs->doubts, xstrdup(name));
    else
        nlink_dir_forget(dir);
}

static bool is_masked_subdir(struct overlay *overlay, const struct node *dir, const char *name)
{
    const struct lower *lower = lower_find(dir->origin, name);
    struct lower_status seen;

    return ((lower && lower->mask) || dentry_find(dir, name)) &&
           lower_stat_unfiltered(overlay, dir->origin, name, &seen) == 0 &&
           S_ISDIR(seen.st.st_mode);
}

static void judge(struct overlay *overlay, const struct node *dir, const char *name)
{
    struct table *masked = &dir->origin->subdirs->masked;

    id_map_remove(masked, hash_string(name), masked);
    if (is_masked_subdir(overlay, dir, name))
        id_map_add(masked, hash_string(name), masked);
}

static void start_anew(struct overlay *overlay, struct node *dir, struct timespec ctime)
{
    prune_dir(overlay, dir);
    nlink_dir_forget(dir->origin);
    struct subdirs *subdirs = dir->origin->subdirs = xzalloc(sizeof *subdirs);
    subdirs->ctime = ctime;
    TABLE_EACH (link, &dir->entries)
        vec_push(&subdirs->doubts, xstrdup(CONTAINER_OF(link, struct dentry, link)->name));
    TABLE_EACH (link, &dir->origin->children) {
        const struct lower *child = CONTAINER_OF(link, struct lower, link);
        if (child->mask)
            vec_push(&subdirs->doubts, xstrdup(child->name));
    }
}

static nlink_t count_inherited(struct overlay *overlay, struct node *dir, const struct stat *origin)
{
    if (!dir->origin->subdirs || !same_time(dir->origin->subdirs->ctime, origin->st_ctim))
        start_anew(overlay, dir, origin->st_ctim);
    struct subdirs *subdirs = dir->origin->subdirs;
    nlink_t all = origin->st_nlink - 2;

    for (size_t i = 0; all > 0 && i < subdirs->doubts.count; i++)
        judge(overlay, dir, subdirs->doubts.items[i]);
    vec_free_items(&subdirs->doubts);
    /* The host may have made one since the count was read. */
    return all - MIN(all, subdirs->masked.count);
}

nlink_t nlink_dir_count(struct overlay *overlay, struct node *dir, const struct stat *st)
{
    struct lower_status seen;

    /* The journal mentions the origin of each directory that has masks or entries. */
    if (!dir_is_merged(dir) || !dir->origin->id)
        return st->st_nlink;
    if (lower_stat(overlay, dir->origin, &seen) < 0 || !S_ISDIR(seen.st.st_mode)) {
        prune_dir(overlay, dir);
        return 2 + dir->subdirs;
    }
    /* That is how a file system such as btrfs says that it does not count them. */
    if (seen.st.st_nlink < 2)
        return 1;
    unsigned mark = io_error_seq();
    nlink_t inherited = count_inherited(overlay, dir, &seen.st);
    if (io_error_since(mark) < 0)
        nlink_dir_forget(dir->origin);
    return 2 + dir->subdirs + inherited;
}

static bool has_left(const struct lower *masked)
{
    const struct node *node = masked->node;

    return !node || node->unlinked || node_attrs(node).overrides & OVERRIDE_INO;
}

/* 0 if there is no file. */
static uint64_t inode_key_at(struct overlay *overlay, struct lower *lower)
{
    struct lower_status seen;
    int r = lower_stat_unfiltered(overlay, lower->parent, lower->name, &seen);

    return r < 0 ? 0 : seen.inode_key;
}

nlink_t nlink_file_count(struct overlay *overlay, const struct lower_status *seen)
{
    nlink_t count = seen->st.st_nlink;

    if (count < 2)
        return count;
    TABLE_MATCHES (link, &overlay->masks, hash_number(seen->st.st_ino)) {
        struct lower *masked = CONTAINER_OF(link, struct listed_mask, link)->lower;
        if (count > 1 && has_left(masked) && inode_key_at(overlay, masked) == seen->inode_key)
            count--;
    }
    return count;
}

static void announce(struct overlay *overlay, uint64_t inode_key, const struct node *known)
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
        announce(overlay, node->by_inode_key.hash, node);
}

void nlink_file_note_return(struct overlay *overlay, struct lower *lower)
{
    if (overlay->observer)
        announce(overlay, inode_key_at(overlay, lower), lower->node);
}
