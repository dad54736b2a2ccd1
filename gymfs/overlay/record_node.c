/* The first step of every change: recording the nodes that it is about to change. */
#include "lib/path.h"
#include "overlay/overlay_internal.h"

/* Gives the lower-only node of `lower` an id and a dentry. Its directory is recorded already. */
static int record_one(struct txn *txn, struct lower *lower)
{
    const struct node *dir = lower->parent->node;

    if (lower->mask || (lower->node && lower->node->unlinked) || dentry_find(dir, lower->name))
        return -ESTALE;
    if (!lower->node)
        node_set_origin(txn->overlay, node_new(S_IFDIR), lower);
    struct node *node = lower->node;
    node_register(txn->overlay, node, txn->overlay->last_id + 1);
    struct attrs attrs = node_attrs(node);
    txn_update(txn, node, lower, &attrs);
    txn_name(txn, dir, lower->name, node->id);
    txn_queue(txn);
    return 0;
}

struct lower *lower_at(struct overlay *overlay, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    struct lower *lower = overlay->project;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names)
        lower = lower_get(lower, name);
    lower_assign_id(overlay, lower);
    return lower;
}

int txn_mask_origin(struct txn *txn, struct node *node)
{
    struct lower_status status;

    if (!node->origin || node->origin->mask || !node->origin->parent)
        return 0;
    /* Otherwise each refused change would leave its path queued, ahead of one that makes room. */
    int r = txn_check_room(txn);
    if (r < 0)
        return r;
    r = node_stat_origin(txn->overlay, node, &status);
    if (r < 0)
        return r == -ESTALE && node->id ? 0 : r;
    txn_mask(txn, node->origin, &(struct mask){.was = stat_data_of(&status.st)});
    return 0;
}

int node_record(struct overlay *overlay, struct node *node)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};

    if (!node_is_lower_only(node))
        return node->unlinked ? -ESTALE : 0;
    AUTO_VEC struct lower_vec unrecorded = {0};
    for (struct lower *up = node->origin->parent; !up->node || !up->node->id; up = up->parent)
        vec_push(&unrecorded, up);
    for (struct lower *down; (down = vec_pop(&unrecorded));) {
        int r = record_one(&txn, down);
        if (r < 0)
            return r;
    }
    /* A directory stays unmasked for as long as it only leads to changes. */
    int r = S_ISDIR(node->type) ? 0 : txn_mask_origin(&txn, node);
    if (r < 0)
        return r;
    return record_one(&txn, node->origin);
}

int node_store(struct overlay *overlay, struct node *node, const struct attrs *attrs)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};

    if (node->unlinked) {
        node_set_attrs(overlay, node, attrs);
        return 0;
    }
    txn_update(&txn, node, node->origin, attrs);
    return txn_commit(&txn);
}

int dir_begin_change(struct overlay *overlay, struct node *dir)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct attrs attrs = node_attrs(dir);
    /* Without the second flag, it would be pruned with its last file while someone works in it. */
    uint32_t flags = TIMES_DIRTY | (node_has_lost_origin(dir) ? KEEP_IF_LOWER_GONE : 0);
    int r = node_record(overlay, dir);

    if (r < 0 || (attrs.overrides & flags) == flags)
        return r;
    r = node_freeze_times(overlay, dir, &attrs);
    if (r < 0)
        return r;
    attrs.overrides |= flags;
    txn_update(&txn, dir, dir->origin, &attrs);
    txn_queue(&txn);
    return 0;
}

void dir_end_change(struct overlay *overlay, struct node *dir)
{
    if (!dir->attrs)
        return;
    node_freeze_times(overlay, dir, dir->attrs);
    dir->attrs->mtime = dir->attrs->ctime = file_clock(overlay);
}
