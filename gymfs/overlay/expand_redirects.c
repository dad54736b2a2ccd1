#include "overlay/overlay_internal.h"

#include "lib/table.h"
#include "overlay/copy_up.h"
#include "overlay/view.h"

static int claim_children(struct overlay *overlay, struct node *dir)
{
    AUTO_OWNED struct strvec names = {0};
    int r = lower_dir_fd(overlay, dir->origin);

    if (r >= 0)
        r = view_list(overlay, dir, &names);
    for (size_t i = 0; r == 0 && i < names.count; i++) {
        AUTO_REF struct node_ref child = {.overlay = overlay};
        struct stat st;
        r = view_lookup(overlay, dir, names.items[i], &child.node, &st);
        if (r == 0)
            r = node_record(overlay, child.node);
        if (r == -ENOENT || r == -ESTALE)
            r = 0;
    }
    return r;
}

static int unfold_dir(struct overlay *overlay, struct node *dir)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .claim = RESERVE_FOR_DELETING};
    struct attrs attrs = node_attrs(dir);
    int r = claim_children(overlay, dir);

    if (r == -ENOENT || r == -EACCES)
        return 0;
    if (r == 0)
        r = node_freeze_all(overlay, dir, &attrs);
    if (r == 0)
        r = txn_mask_origin(&txn, dir);
    if (r < 0)
        return r;
    txn_update(&txn, dir, NULL, &attrs);
    return txn_commit(&txn);
}

bool overlay_has_moves(const struct overlay *overlay)
{
    AUTO_VEC struct node_vec nodes = {0};

    id_map_list(&overlay->nodes, &nodes.raw);
    VEC_EACH (const struct node *, node, &nodes) {
        if (node->origin && !node_is_written(node) && !node_path_unchanged(node))
            return true;
    }
    return false;
}

int overlay_expand_redirects(struct overlay *overlay)
{
    AUTO_VEC struct node_vec dirs = {0};

    vec_push(&dirs, overlay->root);
    VEC_EACH (struct node *, dir, &dirs) {
        int r = dir->origin && !node_path_unchanged(dir) ? unfold_dir(overlay, dir) : 0;
        if (r < 0)
            return r;
        TABLE_EACH (link, &dir->entries) {
            struct node *child = CONTAINER_OF(link, struct dentry, link)->node;
            if (S_ISDIR(child->type))
                vec_push(&dirs, child);
        }
    }
    return 0;
}
