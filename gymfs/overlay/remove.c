/* unlink and rmdir. They need no room in the quota, and on the disk only the journal's reserve. */
#include "overlay/copy_up.h"
#include "overlay/merge_base.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <stdio.h>

int removal_prepare(struct txn *txn, struct dir_name place, struct node *node)
{
    struct overlay *overlay = txn->overlay;

    if (node_is_written(node) && node->links == 1) {
        /* The kernel does not say whether the file is open, so assume that it is. */
        int fd = upper_fd(overlay, node);
        if (fd < 0)
            return fd;
        node->size_exempt = view_is_size_exempt(overlay, place.dir, place.name);
    }
    return txn_mask_origin(txn, node);
}

static int remove_from_upper(struct overlay *overlay, struct dir_name place,
                             const struct node *node, const char *keep_as)
{
    int dir_fd = upper_fd(overlay, place.dir);

    if (keep_as && renameat(dir_fd, place.name, overlay->session->dir_fd, keep_as) == 0)
        return 0;
    return checked(unlinkat(dir_fd, place.name, S_ISDIR(node->type) ? AT_REMOVEDIR : 0));
}

int removal_commit_keeping(struct txn *txn, struct dir_name place, const struct node *node,
                           const char *keep_as)
{
    if (!node->in_upper)
        return txn_commit(txn);
    txn->claim = RESERVE_FOR_FREEING;
    int r = txn_prepare(txn, place.dir, place.name);
    return r < 0 ? r : txn_complete(txn, remove_from_upper(txn->overlay, place, node, keep_as));
}

int removal_commit(struct txn *txn, struct dir_name place, const struct node *node)
{
    return removal_commit_keeping(txn, place, node, NULL);
}

/* A held node was retired along with its last entry. A plain one had none. */
void removal_complete(struct overlay *overlay, struct node *node)
{
    if (node_is_lower_only(node))
        node_unlink(overlay, node);
}

int view_remove(struct overlay *overlay, struct node *dir, const char *name, bool is_dir)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .claim = RESERVE_FOR_DELETING};
    AUTO_REF struct node_ref doomed = {.overlay = overlay};
    struct dir_name place = {dir, name};
    struct stat st;
    int r = view_lookup(overlay, dir, name, &doomed.node, &st);

    if (r < 0)
        return r;
    if (S_ISDIR(st.st_mode) != is_dir)
        return is_dir ? -ENOTDIR : -EISDIR;
    r = is_dir ? view_require_empty(overlay, doomed.node) : 0;
    if (r == 0)
        r = removal_prepare(&txn, place, doomed.node);
    if (r == 0)
        r = dir_begin_change(overlay, dir);
    if (r < 0)
        return r;
    merge_base_note_removal(overlay, dir, name, doomed.node);
    if (doomed.node->id)
        txn_name(&txn, dir, name, 0);
    r = removal_commit(&txn, place, doomed.node);
    if (r < 0)
        return r;
    removal_complete(overlay, doomed.node);
    dir_end_change(overlay, dir);
    return 0;
}
