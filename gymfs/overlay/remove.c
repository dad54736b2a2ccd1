/* unlink and rmdir. They need no room in the quota, and on the disk only the journal's reserve. */
#include "overlay/merge_base.h"
#include "overlay/ops.h"
#include "overlay/record_node.h"
#include "overlay/upper.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <stdio.h>

int removal_prepare(struct txn *txn, struct place place, struct node *node)
{
    struct layer *layer = txn->layer;

    if (node_is_written(node) && node->links == 1) {
        /* The kernel does not say whether the file is open, so assume that it is. */
        int fd = upper_fd(layer, node);
        if (fd < 0)
            return fd;
        node->was_large = view_is_large(layer, place.dir, place.name);
    }
    return txn_cover_origin(txn, node);
}

static int remove_from_upper(struct layer *layer, struct place place, const struct node *node,
                             const char *keep_as)
{
    int dir_fd = upper_fd(layer, place.dir);

    if (keep_as && renameat(dir_fd, place.name, layer->session->dir_fd, keep_as) == 0)
        return 0;
    return checked(unlinkat(dir_fd, place.name, S_ISDIR(node->type) ? AT_REMOVEDIR : 0));
}

int removal_commit_keeping(struct txn *txn, struct place place, const struct node *node,
                           const char *keep_as)
{
    if (!node->in_upper)
        return txn_commit(txn);
    txn->claim = RESERVE_FOR_FREEING;
    int r = txn_intend(txn, place.dir, place.name);
    return r < 0 ? r : txn_finish(txn, remove_from_upper(txn->layer, place, node, keep_as));
}

int removal_commit(struct txn *txn, struct place place, const struct node *node)
{
    return removal_commit_keeping(txn, place, node, NULL);
}

/* A held node was retired along with its last entry. A plain one had none. */
void removal_complete(struct layer *layer, struct node *node)
{
    if (node_is_plain(node))
        node_retire(layer, node);
}

int view_remove(struct layer *layer, struct node *dir, const char *name, bool is_dir)
{
    AUTO_TXN struct txn txn = {.layer = layer, .claim = RESERVE_FOR_DELETING};
    AUTO_REF struct node_ref doomed = {.layer = layer};
    struct place place = {dir, name};
    struct stat st;
    int r = view_lookup(layer, dir, name, &doomed.node, &st);

    if (r < 0)
        return r;
    if (S_ISDIR(st.st_mode) != is_dir)
        return is_dir ? -ENOTDIR : -EISDIR;
    r = is_dir ? view_require_empty(layer, doomed.node) : 0;
    if (r == 0)
        r = removal_prepare(&txn, place, doomed.node);
    if (r == 0)
        r = dir_begin_change(layer, dir);
    if (r < 0)
        return r;
    merge_base_note_removal(layer, dir, name, doomed.node);
    if (doomed.node->id)
        txn_name(&txn, dir, name, 0);
    r = removal_commit(&txn, place, doomed.node);
    if (r < 0)
        return r;
    removal_complete(layer, doomed.node);
    dir_end_change(layer, dir);
    return 0;
}
