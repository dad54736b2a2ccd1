#include "overlay/prune.h"

#include "lib/path.h"
#include "overlay/backups.h"
#include "overlay/journal/txn.h"
#include "overlay/merge_base.h"
#include "overlay/stat.h"
#include "overlay/upper.h"

#include <fcntl.h>

static bool stands_for_nothing(const struct node *node)
{
    /* A pinned git directory shows its entries alone, so a name that it lost would never return. */
    if (!node_is_at_home(node) || !dir_falls_through(node->names->dir))
        return false;
    if (S_ISDIR(node->type))
        return !node->origin->cover && !(node_attrs(node).own & OUTLIVES_ORIGIN);
    return !node->in_upper && !(node_attrs(node).own & OWN_MODE);
}

/* As empty directories in upper/ mean nothing, they can go without a record. */
static int remove_from_upper(struct layer *layer, const struct entry *entry)
{
    if (!entry->node->in_upper || !layer->writable)
        return 0;
    int r = txn_confirm_last(layer);
    int dir_fd = r < 0 ? r : upper_fd(layer, entry->dir);
    r = dir_fd < 0 ? dir_fd : checked(unlinkat(dir_fd, entry->name, AT_REMOVEDIR));
    if (r < 0)
        return r;
    fd_cache_drop(&layer->node_fds, &entry->node->fd);
    node_set_in_upper(layer, entry->node, false);
    return 0;
}

static int drop(struct layer *layer, const struct entry *entry)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    struct source *origin = entry->node->origin;
    struct cover old = source_cover(origin);
    int r = remove_from_upper(layer, entry);

    if (r < 0)
        return r;
    announce_name(layer, entry->dir, entry->name);
    txn_name(&txn, entry->dir, entry->name, 0);
    txn_cover(&txn, origin, NULL);
    txn_queue(&txn);
    /* The journal must stop naming the base first, or a kill would leave it as lost. */
    if (old.has_base && layer->writable && txn_confirm_last(layer) == 0)
        merge_base_drop(layer, origin, &old);
    return 0;
}

bool drop_if_abandoned(struct layer *layer, struct entry *entry)
{
    AUTO_VEC struct vec entries = {0};
    struct sighting seen;

    if (!stands_for_nothing(entry->node) ||
        node_look_at_origin(layer, entry->node, &seen) != -ESTALE)
        return false;
    vec_push(&entries, entry);
    entry_collect(entry->node, &entries);
    VEC_EACH (const struct entry *, inner, &entries) {
        AUTO_CLOSE int backup = backup_open(layer, inner->node, &seen);
        if (!stands_for_nothing(inner->node) || backup >= 0)
            return false;
    }
    while (entries.count > 0) {
        if (drop(layer, vec_pop(&entries)) < 0)
            return false;
    }
    return true;
}

void drop_abandoned_in(struct layer *layer, const struct node *dir)
{
    AUTO_VEC struct vec entries = {0};

    TABLE_EACH (link, &dir->entries)
        vec_push(&entries, CONTAINER_OF(link, struct entry, link));
    VEC_EACH (struct entry *, entry, &entries)
        drop_if_abandoned(layer, entry);
}

void drop_abandoned_along(struct layer *layer, const char *path)
{
    AUTO_STRINGS struct vec names = {0};
    const struct node *dir = layer->root;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        struct entry *entry = entry_find(dir, name);
        if (!entry || drop_if_abandoned(layer, entry))
            return;
        dir = entry->node;
    }
}
