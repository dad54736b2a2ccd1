#include "overlay/record_node.h"

#include "overlay/stat.h"
#include "overlay/upper.h"

#include <fcntl.h>

static int hold(struct txn *txn, struct source *source)
{
    const struct node *dir = source->parent->node;

    if (source->cover || (source->node && source->node->gone) || entry_find(dir, source->name))
        return -ESTALE;
    if (!source->node)
        node_set_origin(txn->layer, node_new(S_IFDIR), source);
    struct node *node = source->node;
    node_register(txn->layer, node, txn->layer->last_id + 1);
    struct attrs attrs = node_attrs(node);
    txn_update(txn, node, source, &attrs);
    txn_name(txn, dir, source->name, node->id);
    return 0;
}

static int hold_parents(struct layer *layer, const struct source *source)
{
    AUTO_VEC struct vec unheld = {0};

    for (struct source *up = source->parent; !up->node || !up->node->id; up = up->parent)
        vec_push(&unheld, up);
    for (struct source *down; (down = vec_pop(&unheld));) {
        AUTO_TXN struct txn txn = {.layer = layer};
        int r = hold(&txn, down);
        if (r < 0)
            return r;
        txn_queue(&txn);
    }
    return 0;
}

int txn_cover_origin(struct txn *txn, struct node *node)
{
    struct sighting seen;

    if (!node->origin || node->origin->cover || !node->origin->parent)
        return 0;
    /* Or each refused change would leave its path queued, ahead of the one that makes room. */
    int r = txn_check_room(txn);
    if (r == 0)
        r = node_look_at_origin(txn->layer, node, &seen);
    if (r == 0)
        txn_cover(txn, node->origin, &(struct cover){.was = identity_of(&seen.st)});
    return r == -ESTALE && node->id ? 0 : r;
}

int node_claim(struct layer *layer, struct node *node)
{
    AUTO_TXN struct txn txn = {.layer = layer, .claim = RESERVE_FOR_DELETING};

    if (!node_is_plain(node))
        return node->gone ? -ESTALE : 0;
    int r = hold_parents(layer, node->origin);
    /* A directory stays uncovered for as long as it only leads to changes. */
    if (r == 0 && !S_ISDIR(node->type))
        r = txn_cover_origin(&txn, node);
    if (r == 0)
        r = hold(&txn, node->origin);
    if (r == 0)
        txn_queue(&txn);
    return r;
}

int node_store(struct layer *layer, struct node *node, const struct attrs *attrs)
{
    AUTO_TXN struct txn txn = {.layer = layer};

    if (node->gone) {
        node_set_attrs(layer, node, attrs);
        return 0;
    }
    txn_update(&txn, node, node->origin, attrs);
    return txn_commit(&txn);
}

int dir_begin_change(struct layer *layer, struct node *dir)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    struct attrs attrs = node_attrs(dir);
    /* Or it would be abandoned with its last file, under someone who is at work in it. */
    uint32_t flags = TIMES_IN_FLUX | (node_has_lost_origin(dir) ? OUTLIVES_ORIGIN : 0);
    int r = node_claim(layer, dir);

    if (r < 0 || (attrs.own & flags) == flags)
        return r;
    r = node_own_times(layer, dir, &attrs);
    if (r < 0)
        return r;
    attrs.own |= flags;
    txn_update(&txn, dir, dir->origin, &attrs);
    txn_queue(&txn);
    return 0;
}

void dir_end_change(struct layer *layer, struct node *dir)
{
    if (!dir->attrs)
        return;
    node_own_times(layer, dir, dir->attrs);
    dir->attrs->mtime = dir->attrs->ctime = file_clock(layer);
}

int dir_materialize(struct layer *layer, struct node *dir)
{
    AUTO_VEC struct vec missing = {0};

    for (; !dir->in_upper && dir->names; dir = dir->names->dir)
        vec_push(&missing, dir);
    if (!dir->in_upper)
        return -ENOENT;
    int r = missing.count > 0 ? txn_confirm_last(layer) : 0;
    while (r == 0 && (dir = vec_pop(&missing))) {
        int parent = upper_fd(layer, dir->names->dir);
        r = parent < 0 ? parent : checked(mkdirat(parent, dir->names->name, 0755));
        if (r == 0)
            node_set_in_upper(layer, dir, true);
    }
    return r;
}
