/* unlink and rmdir. They need no room in the quota, and on the disk only the journal's reserve. */
#include "overlay/overlay_internal.h"

#include <fcntl.h>
#include <stdio.h>

int removal_prepare(struct txn *txn, struct view_name at, struct node *node)
{
    struct overlay *overlay = txn->overlay;

    if (node_is_written(node) && node->links == 1) {
        /* The kernel does not say whether the file is open, so assume that it is. */
        int fd = upper_fd(overlay, node);
        if (fd < 0)
            return fd;
        free(node->last_path);
        node->last_path = node_path(at.dir, at.name);
    }
    return txn_mask_origin(txn, node);
}

int removal_commit(struct txn *txn, struct view_name at, const struct node *node,
                   const char *keep_as)
{
    if (!node->in_upper)
        return txn_commit(txn);
    history_before_removal(txn->overlay, at.dir, at.name, node);
    txn->reserve = RESERVE_FOR_FREEING;
    int r = txn_prepare(txn, at.dir, at.name);
    if (r < 0)
        return r;
    int dir_fd = upper_fd(txn->overlay, at.dir);
    if (keep_as && renameat(dir_fd, at.name, txn->overlay->session->dir_fd, keep_as) == 0)
        return txn_complete(txn, 0);
    return txn_complete(txn,
                        checked(unlinkat(dir_fd, at.name, S_ISDIR(node->type) ? AT_REMOVEDIR : 0)));
}

/* A recorded node was unlinked along with its last dentry. A lower-only one had none. */
void removal_complete(struct overlay *overlay, struct node *node)
{
    if (node_is_lower_only(node))
        node_unlink(overlay, node);
}

int view_remove(struct overlay *overlay, struct node *dir, const char *name, bool is_dir)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    AUTO_REF struct node_ref removed = {.overlay = overlay};
    struct view_name at = {dir, name};
    struct stat st;
    int r = view_lookup(overlay, dir, name, &removed.node, &st);

    if (r < 0)
        return r;
    if (S_ISDIR(st.st_mode) != is_dir)
        return is_dir ? -ENOTDIR : -EISDIR;
    r = is_dir ? view_require_empty(overlay, removed.node) : 0;
    if (r < 0)
        return r;
    r = removal_prepare(&txn, at, removed.node);
    if (r < 0)
        return r;
    r = dir_begin_change(overlay, dir);
    if (r < 0)
        return r;
    remake_note_removal(overlay, dir, name, removed.node);
    if (removed.node->id)
        txn_name(&txn, dir, name, 0);
    r = removal_commit(&txn, at, removed.node, NULL);
    if (r < 0)
        return r;
    removal_complete(overlay, removed.node);
    dir_end_change(overlay, dir);
    return 0;
}
