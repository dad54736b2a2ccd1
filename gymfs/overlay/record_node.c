#include "overlay/copy_up.h"

#include "overlay/view.h"

#include <fcntl.h>

static int hold(struct txn *txn, struct lower *lower)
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
    return 0;
}

static int hold_parents(struct overlay *overlay, const struct lower *lower)
{
    AUTO_VEC struct lower_vec unheld = {0};

    for (struct lower *up = lower->parent; !up->node || !up->node->id; up = up->parent)
        vec_push(&unheld, up);
    for (struct lower *down; (down = vec_pop(&unheld));) {
        AUTO_TXN struct txn txn = {.overlay = overlay};
        int r = hold(&txn, down);
        if (r < 0)
            return r;
        txn_queue(&txn);
    }
    return 0;
}

int txn_mask_origin(struct txn *txn, struct node *node)
{
    struct lower_status seen;

    if (!node->origin || node->origin->mask || !node->origin->parent)
        return 0;
    /* Or each refused change would leave its path queued, ahead of the one that makes room. */
    int r = txn_check_room(txn);
    if (r == 0)
        r = node_stat_origin(txn->overlay, node, &seen);
    if (r == 0)
        txn_mask(txn, node->origin, &(struct mask){.was = stat_data_of(&seen.st)});
    return r == -ESTALE && node->id ? 0 : r;
}

int node_record(struct overlay *overlay, struct node *node)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .claim = RESERVE_FOR_DELETING};

    if (!node_is_lower_only(node))
        return node->unlinked ? -ESTALE : 0;
    int r = hold_parents(overlay, node->origin);
    /* A directory stays unmasked for as long as it only leads to changes. */
    if (r == 0 && !S_ISDIR(node->type))
        r = txn_mask_origin(&txn, node);
    if (r == 0)
        r = hold(&txn, node->origin);
    if (r == 0)
        txn_queue(&txn);
    return r;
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
    /* Or it would be abandoned with its last file, under someone who is at work in it. */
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

int copy_up_dir(struct overlay *overlay, struct node *dir)
{
    AUTO_VEC struct node_vec missing = {0};

    for (; !dir->in_upper && dir->names; dir = dir->names->dir)
        vec_push(&missing, dir);
    if (!dir->in_upper)
        return -ENOENT;
    int r = missing.count > 0 ? txn_flush(overlay) : 0;
    while (r == 0 && (dir = vec_pop(&missing))) {
        int parent = upper_fd(overlay, dir->names->dir);
        r = parent < 0 ? parent : checked(mkdirat(parent, dir->names->name, 0755));
        if (r == 0)
            node_set_in_upper(overlay, dir, true);
    }
    return r;
}
