#include "overlay/update/expand_redirects.h"

#include "lib/id_map.h"
#include "overlay/record_node.h"
#include "overlay/stat.h"
#include "overlay/view.h"

static int claim_children(struct layer *layer, struct node *dir)
{
    AUTO_STRINGS struct vec names = {0};
    int r = source_dir_fd(layer, dir->origin);

    if (r >= 0)
        r = view_list(layer, dir, &names);
    for (size_t i = 0; r == 0 && i < names.count; i++) {
        AUTO_REF struct node_ref child = {.layer = layer};
        struct stat st;
        r = view_lookup(layer, dir, names.items[i], &child.node, &st);
        if (r == 0)
            r = node_claim(layer, child.node);
        if (r == -ENOENT || r == -ESTALE)
            r = 0;
    }
    return r;
}

static int unfold_dir(struct layer *layer, struct node *dir)
{
    AUTO_TXN struct txn txn = {.layer = layer, .claim = RESERVE_FOR_DELETING};
    struct attrs attrs = node_attrs(dir);
    int r = claim_children(layer, dir);

    if (r == -ENOENT || r == -EACCES)
        return 0;
    if (r == 0)
        r = node_own_all(layer, dir, &attrs);
    if (r == 0)
        r = txn_cover_origin(&txn, dir);
    if (r < 0)
        return r;
    txn_update(&txn, dir, NULL, &attrs);
    return txn_commit(&txn);
}

bool layer_has_moves(const struct layer *layer)
{
    AUTO_VEC struct vec nodes = {0};

    registry_list(&layer->nodes, &nodes);
    VEC_EACH (const struct node *, node, &nodes) {
        if (node->origin && !node_is_written(node) && !node_is_in_place(node))
            return true;
    }
    return false;
}

int layer_unfold(struct layer *layer)
{
    AUTO_VEC struct vec dirs = {0};

    vec_push(&dirs, layer->root);
    VEC_EACH (struct node *, dir, &dirs) {
        int r = dir->origin && !node_is_in_place(dir) ? unfold_dir(layer, dir) : 0;
        if (r < 0)
            return r;
        TABLE_EACH (link, &dir->entries) {
            struct node *child = CONTAINER_OF(link, struct entry, link)->node;
            if (S_ISDIR(child->type))
                vec_push(&dirs, child);
        }
    }
    return 0;
}
