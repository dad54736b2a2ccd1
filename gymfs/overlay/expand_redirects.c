/*
 * A *redirect* is a renamed directory: one whose origin has another path. Expanding it restates it
 * as a directory that the session made, with each file renamed into it. The view stays the same.
 * Afterwards every directory's origin is at the directory's own path, so that review can take paths
 * one at a time. A redirect whose origin cannot be read any more stays, as evidence of a conflict.
 */
#include "overlay/overlay_internal.h"

static int record_children(struct overlay *overlay, struct node *dir)
{
    AUTO_OWNED struct strvec names = {0};
    int r = lower_dir_fd(overlay, dir->origin);

    if (r < 0)
        return r;
    r = view_list(overlay, dir, &names);
    if (r < 0)
        return r;
    VEC_EACH (const char *, name, &names) {
        AUTO_REF struct node_ref child = {.overlay = overlay};
        r = view_find(&child, dir, name) ?: node_record(overlay, child.node);
        if (r < 0 && r != -ENOENT && r != -ESTALE)
            return r;
    }
    return 0;
}

static int expand_redirect(struct overlay *overlay, struct node *dir)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    struct attrs attrs = node_attrs(dir);
    int r = record_children(overlay, dir);

    if (r < 0)
        return r == -ENOENT || r == -EACCES ? 0 : r;
    r = node_freeze_all(overlay, dir, &attrs);
    if (r < 0)
        return r;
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
        int r = dir->origin && !node_path_unchanged(dir) ? expand_redirect(overlay, dir) : 0;
        if (r < 0)
            return r;
        TABLE_EACH (link, &dir->dentries) {
            struct node *child = CONTAINER_OF(link, struct dentry, link)->node;
            if (S_ISDIR(child->type))
                vec_push(&dirs, child);
        }
    }
    return 0;
}
