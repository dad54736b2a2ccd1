/* A rename moves a dentry. What is in upper/ moves with it; the project's file is only masked. */
#include "overlay/overlay_internal.h"

#include <stdio.h>

/* The old or the new name of a rename. */
struct rename_end {
    struct view_name at;
    struct node *node; /* NULL if the name is free */
};

static int check_types(const struct node *moved, const struct node *other, unsigned flags)
{
    if (flags & RENAME_EXCHANGE)
        return other ? 0 : -ENOENT;
    if (!other)
        return 0;
    if (flags & RENAME_NOREPLACE)
        return -EEXIST;
    if (S_ISDIR(moved->type) == S_ISDIR(other->type))
        return 0;
    return S_ISDIR(moved->type) ? -ENOTDIR : -EISDIR;
}

/* The kernel has checked this against its cache, but a cycle would do too much harm to trust it. */
static bool is_beneath(const struct node *dir, const struct node *top)
{
    while (dir != top && dir->names)
        dir = dir->names->dir;
    return dir == top;
}

static void collect_unmasked_dirs(struct overlay *overlay, struct node *dir, struct node_vec *dirs)
{
    TABLE_EACH (link, &dir->origin->children) {
        const struct lower *child = CONTAINER_OF(link, struct lower, link);
        if (child->mask || !child->node)
            continue;
        if (child->node->id)
            vec_push(dirs, child->node);
        else /* the watcher would no longer find the directory that this name is in */
            observe_name_change(overlay, dir, child->name);
    }
}

/*
 * Clears the origin of a directory that the user has removed from the project, and those of the
 * unmasked directories in it. Otherwise they would take in, and so hide, what appears there later.
 */
static int clear_origins(struct txn *txn, struct node *top)
{
    AUTO_VEC struct node_vec dirs = {0};

    vec_push(&dirs, top);
    VEC_EACH (struct node *, dir, &dirs) {
        struct attrs attrs = node_attrs(dir);
        int r = node_freeze_all(txn->overlay, dir, &attrs);
        if (r < 0)
            return r;
        if (dir == top)
            attrs.ctime = file_clock(txn->overlay);
        txn_update(txn, dir, NULL, &attrs);
        collect_unmasked_dirs(txn->overlay, dir, &dirs);
    }
    return 0;
}

/* The move shows in the change time, which a written file gets from the rename in upper/. */
static int mark_moved(struct txn *txn, struct node *node)
{
    struct attrs attrs = node_attrs(node);
    int r = txn_mask_origin(txn, node);

    if (r < 0 || node_is_written(node))
        return r;
    if (node_has_lost_origin(node) && !node->origin->mask)
        return clear_origins(txn, node);
    r = node_freeze_times(txn->overlay, node, &attrs);
    if (r < 0)
        return r;
    attrs.ctime = file_clock(txn->overlay);
    txn_update(txn, node, node->origin, &attrs);
    return 0;
}

static int prepare_move(struct txn *txn, struct node *node, struct view_name to)
{
    int r = node_record(txn->overlay, node);

    if (r < 0)
        return r;
    if (is_beneath(to.dir, node))
        return -EINVAL;
    r = node->in_upper ? copy_up_dir(txn->overlay, to.dir) : 0;
    if (r < 0)
        return r;
    r = mark_moved(txn, node);
    if (r < 0)
        return r;
    txn_name(txn, to.dir, to.name, node->id);
    return 0;
}

static int rename_in_upper(struct overlay *overlay, struct view_name from, struct view_name to,
                           unsigned flags)
{
    int from_fd = upper_fd(overlay, from.dir);

    if (from_fd < 0)
        return from_fd;
    int to_fd = upper_fd(overlay, to.dir);
    if (to_fd < 0)
        return to_fd;
    return checked(renameat2(from_fd, from.name, to_fd, to.name, flags));
}

static int commit_move(struct txn *txn, struct view_name from, struct view_name to, unsigned flags)
{
    int r = txn_prepare(txn, from.dir, from.name);

    if (r < 0)
        return r;
    return txn_complete(txn, rename_in_upper(txn->overlay, from, to, flags));
}

static int exchange(struct txn *txn, const struct rename_end *a, const struct rename_end *b)
{
    int r = prepare_move(txn, a->node, b->at);

    if (r < 0)
        return r;
    r = prepare_move(txn, b->node, a->at);
    if (r < 0)
        return r;
    if (a->node->in_upper)
        return commit_move(txn, a->at, b->at, b->node->in_upper ? RENAME_EXCHANGE : 0);
    return b->node->in_upper ? commit_move(txn, b->at, a->at, 0) : txn_commit(txn);
}

static int replace(struct txn *txn, const struct rename_end *from, const struct rename_end *to)
{
    struct node *replaced = to->node;
    int r = prepare_move(txn, from->node, to->at);

    if (r < 0)
        return r;
    r = replaced ? removal_prepare(txn, to->at, replaced) : 0;
    if (r < 0)
        return r;
    txn_name(txn, from->at.dir, from->at.name, 0);
    if (from->node->in_upper && replaced)
        history_before_removal(txn->overlay, to->at.dir, to->at.name, replaced);
    if (from->node->in_upper)
        r = commit_move(txn, from->at, to->at, 0);
    else
        r = replaced ? removal_commit(txn, to->at, replaced, NULL) : txn_commit(txn);
    if (r == 0 && replaced)
        removal_complete(txn->overlay, replaced);
    return r;
}

/* The kernel keeps a directory's listing when it moves, with the old parent's number in "..". */
static void notify_new_parent(const struct overlay *overlay, const struct rename_end *end,
                              const struct node *parent)
{
    if (S_ISDIR(end->node->type) && end->at.dir != parent)
        observe_node_change(overlay, end->node);
}

static int rename_ends(struct overlay *overlay, const struct rename_end *from,
                       const struct rename_end *to, bool exchanges)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    const struct node *replaced = exchanges ? NULL : to->node;
    AUTO_FREE char *old_name =
        replaced && replaced->origin && !replaced->in_upper ? lower_path(replaced->origin) : NULL;
    int r = dir_begin_change(overlay, from->at.dir);

    if (r < 0)
        return r;
    r = dir_begin_change(overlay, to->at.dir);
    if (r < 0)
        return r;
    r = exchanges ? exchange(&txn, from, to) : replace(&txn, from, to);
    if (r < 0)
        return r;
    dir_end_change(overlay, from->at.dir);
    dir_end_change(overlay, to->at.dir);
    merge_base_keep(overlay, lower_beneath(to->at.dir, to->at.name));
    /* The replaced file may have been renamed to here, and then its base is under its old name. */
    if (old_name)
        merge_base_keep(overlay, lower_find_path(overlay, old_name));
    backups_keep(overlay, from->node);
    notify_new_parent(overlay, from, to->at.dir);
    if (exchanges) {
        backups_keep(overlay, to->node);
        merge_base_keep(overlay, lower_beneath(from->at.dir, from->at.name));
        notify_new_parent(overlay, to, from->at.dir);
    }
    return 0;
}

int view_rename(struct overlay *overlay, struct view_name from, struct view_name to, unsigned flags)
{
    AUTO_REF struct node_ref moved = {.overlay = overlay};
    AUTO_REF struct node_ref other = {.overlay = overlay};

    if (flags & ~(unsigned)(RENAME_EXCHANGE | RENAME_NOREPLACE))
        return -EINVAL;
    int r = view_find(&moved, from.dir, from.name);
    if (r < 0)
        return r;
    r = view_find(&other, to.dir, to.name);
    if (r < 0 && r != -ENOENT)
        return r;
    r = check_types(moved.node, other.node, flags);
    if (r < 0 || moved.node == other.node)
        return r;
    bool exchanges = flags & RENAME_EXCHANGE;
    if (!exchanges && other.node && S_ISDIR(other.node->type))
        r = view_require_empty(overlay, other.node);
    if (r < 0)
        return r;
    return rename_ends(overlay, &(struct rename_end){from, moved.node},
                       &(struct rename_end){to, other.node}, exchanges);
}
