
#include "lib/path.h"
#include "overlay/copy_up.h"
#include "overlay/journal/journal.h"
#include "overlay/merge_base.h"
#include "overlay/overlay_internal.h"
#include "overlay/view.h"

#include <fcntl.h>

static bool stands_for_nothing(const struct node *node)
{
    /* A pinned git directory shows its entries alone, so a name that it lost would never return. */
    if (!node_name_unchanged(node) || !dir_is_merged(node->names->dir))
        return false;
    if (S_ISDIR(node->type))
        return !node->origin->mask && !(node_attrs(node).overrides & KEEP_IF_LOWER_GONE);
    return !node->in_upper && !(node_attrs(node).overrides & OVERRIDE_MODE);
}

/* As empty directories in upper/ mean nothing, they can go without a record. */
static int remove_from_upper(struct overlay *overlay, const struct dentry *entry)
{
    if (!entry->node->in_upper || !overlay->writable)
        return 0;
    int r = txn_flush(overlay);
    int dir_fd = r < 0 ? r : upper_fd(overlay, entry->dir);
    r = dir_fd < 0 ? dir_fd : checked(unlinkat(dir_fd, entry->name, AT_REMOVEDIR));
    if (r < 0)
        return r;
    fd_cache_drop(&overlay->node_fds, &entry->node->fd);
    node_set_in_upper(overlay, entry->node, false);
    return 0;
}

static int drop(struct overlay *overlay, const struct dentry *entry)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct lower *origin = entry->node->origin;
    struct mask old = lower_mask(origin);
    int r = remove_from_upper(overlay, entry);

    if (r < 0)
        return r;
    observe_name_change(overlay, entry->dir, entry->name);
    txn_name(&txn, entry->dir, entry->name, 0);
    txn_mask(&txn, origin, NULL);
    txn_queue(&txn);
    /* The journal must stop naming the base first, or a kill would leave it as lost. */
    if (old.has_base && overlay->writable && txn_flush(overlay) == 0)
        merge_base_drop(overlay, origin, &old);
    return 0;
}

bool prune_if_abandoned(struct overlay *overlay, struct dentry *entry)
{
    AUTO_VEC struct dentry_vec entries = {0};
    struct lower_status seen;

    if (!stands_for_nothing(entry->node) ||
        node_stat_origin(overlay, entry->node, &seen) != -ESTALE)
        return false;
    vec_push(&entries, entry);
    dentry_collect(entry->node, &entries);
    VEC_EACH (const struct dentry *, inner, &entries) {
        AUTO_CLOSE int backup = backup_open(overlay, inner->node, &seen);
        if (!stands_for_nothing(inner->node) || backup >= 0)
            return false;
    }
    while (entries.count > 0) {
        if (drop(overlay, vec_pop(&entries)) < 0)
            return false;
    }
    return true;
}

void prune_dir(struct overlay *overlay, const struct node *dir)
{
    AUTO_VEC struct dentry_vec entries = {0};

    TABLE_EACH (link, &dir->entries)
        vec_push(&entries, CONTAINER_OF(link, struct dentry, link));
    VEC_EACH (struct dentry *, entry, &entries)
        prune_if_abandoned(overlay, entry);
}

void prune_path(struct overlay *overlay, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    const struct node *dir = overlay->root;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        struct dentry *entry = dentry_find(dir, name);
        if (!entry || prune_if_abandoned(overlay, entry))
            return;
        dir = entry->node;
    }
}
