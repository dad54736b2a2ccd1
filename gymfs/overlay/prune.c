/*
 * Some dentries stand for no change: a directory that only leads to changes, or a file that was
 * only touched. When the user removes the origin of such a dentry, it is *pruned*. Otherwise it
 * would stay in the view, and hide whatever the user puts in its place.
 */

#include "lib/path.h"
#include "overlay/overlay_internal.h"

#include <fcntl.h>

static bool is_no_change(const struct node *node)
{
    /* An opaque directory shows only its dentries, so a name that it lost would never return. */
    if (!node_name_unchanged(node) || !dir_is_merged(node->names->dir))
        return false;
    if (S_ISDIR(node->type))
        return !node->origin->mask && !(node_attrs(node).overrides & KEEP_IF_LOWER_GONE);
    return !node->in_upper && !(node_attrs(node).overrides & OVERRIDE_MODE);
}

/* As empty directories in upper/ mean nothing, they can go without a record. */
static int remove_from_upper(struct overlay *overlay, const struct dentry *dentry)
{
    if (!dentry->node->in_upper || !overlay->writable)
        return 0;
    int r = txn_flush(overlay);
    if (r < 0)
        return r;
    int dir_fd = upper_fd(overlay, dentry->dir);
    if (dir_fd < 0)
        return dir_fd;
    if (unlinkat(dir_fd, dentry->name, AT_REMOVEDIR) < 0)
        return negative_errno();
    fd_cache_drop(&overlay->node_fds, &dentry->node->fd);
    node_set_in_upper(overlay, dentry->node, false);
    return 0;
}

static int drop_dentry(struct overlay *overlay, const struct dentry *dentry)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct lower *origin = dentry->node->origin;
    struct mask old = lower_mask(origin);
    int r = remove_from_upper(overlay, dentry);

    if (r < 0)
        return r;
    observe_name_change(overlay, dentry->dir, dentry->name);
    txn_name(&txn, dentry->dir, dentry->name, 0);
    txn_mask(&txn, origin, NULL);
    txn_queue(&txn);
    /* The journal must stop naming the base first, or a kill would leave it as lost. */
    if (old.has_base && overlay->writable && txn_flush(overlay) == 0)
        merge_base_drop(overlay, origin, &old);
    return 0;
}

bool prune_dentry(struct overlay *overlay, struct dentry *dentry)
{
    AUTO_VEC struct dentry_vec dentries = {0};
    struct lower_status status;

    if (!is_no_change(dentry->node) || node_stat_origin(overlay, dentry->node, &status) != -ESTALE)
        return false;
    vec_push(&dentries, dentry);
    dentry_collect(dentry->node, &dentries);
    VEC_EACH (const struct dentry *, inner, &dentries) {
        AUTO_CLOSE int backup = backup_open(overlay, inner->node, &status);
        if (!is_no_change(inner->node) || backup >= 0)
            return false;
    }
    while (dentries.count > 0) {
        if (drop_dentry(overlay, vec_pop(&dentries)) < 0)
            return false;
    }
    return true;
}

void prune_dir(struct overlay *overlay, const struct node *dir)
{
    AUTO_VEC struct dentry_vec dentries = {0};

    TABLE_EACH (link, &dir->dentries)
        vec_push(&dentries, CONTAINER_OF(link, struct dentry, link));
    VEC_EACH (struct dentry *, dentry, &dentries)
        prune_dentry(overlay, dentry);
}

void prune_path(struct overlay *overlay, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    const struct node *dir = overlay->root;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        struct dentry *dentry = dentry_find(dir, name);
        if (!dentry || prune_dentry(overlay, dentry))
            return;
        dir = dentry->node;
    }
}
