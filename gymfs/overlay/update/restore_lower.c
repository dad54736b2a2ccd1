/* Giving paths back to the project, so that its files show again. A discard does only that. */
#include "lib/alloc.h"
#include "lib/path.h"
#include "overlay/sqlite_files.h"
#include "overlay/update/passes.h"

int dentry_drop(struct overlay *overlay, struct dentry *dentry, struct lower *lower,
                const char *keep_as)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    AUTO_REF struct node_ref dropped = {overlay, node_ref(dentry->node)};
    AUTO_FREE char *name = xstrdup(dentry->name);
    struct view_name at = {dentry->dir, name};
    struct mask old = lower_mask(lower);
    /* In a running view the file may be open, so it needs a descriptor that outlasts its name. */
    int fd =
        overlay->observer && node_is_written(dropped.node) ? upper_fd(overlay, dropped.node) : 0;
    bool is_live_database = fd > 0 && S_ISREG(dropped.node->type) && is_database(fd);

    txn_name(&txn, at.dir, name, 0);
    if (lower)
        txn_mask(&txn, lower, NULL);
    int r = fd < 0 ? fd : removal_commit(&txn, at, dropped.node, keep_as);
    if (r == 0 && keep_as)
        merge_base_drop_later(overlay, &old);
    else if (r == 0)
        merge_base_drop(overlay, lower, &old);
    observe_node_change(overlay, dropped.node);
    if (is_live_database) {
        /* The kernel may remember the side files as missing, as the session's copy hid them. */
        for (enum side_file which = 0; which < SIDE_FILES; which++) {
            AUTO_FREE char *side = side_file_name(name, which);
            observe_name_change(overlay, at.dir, side);
        }
        observe_node_change(overlay, at.dir);
    }
    return r;
}

static struct lower *lower_at_entry(struct overlay *overlay, const struct dentry *dentry)
{
    AUTO_FREE char *path = node_path(dentry->dir, dentry->name);

    return lower_at(overlay, path);
}

int dentry_revert(struct overlay *overlay, struct dentry *dentry)
{
    AUTO_FREE char *name = xstrdup(dentry->name);
    struct node *dir = dentry->dir;

    if (S_ISDIR(dentry->node->type) && lower_dir_fd(overlay, lower_at_entry(overlay, dentry)) >= 0)
        return 0;
    int r = dentry_drop(overlay, dentry, NULL, NULL);
    observe_name_change(overlay, dir, name);
    return r;
}

static int cut_from_origin(struct overlay *overlay, struct node *node)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    bool is_metacopy = !S_ISDIR(node->type) && !node->in_upper && !node_has_lost_copy(node);
    int r = is_metacopy ? copy_up_now(overlay, node) : 0;
    struct attrs attrs = node_attrs(node);

    if (r == -ESTALE) /* the user has removed its data */
        return dentry_drop(overlay, node->names, NULL, NULL);
    if (S_ISDIR(node->type))
        r = node_freeze_all(overlay, node, &attrs);
    if (r < 0)
        return r;
    txn_update(&txn, node, NULL, &attrs);
    return txn_commit(&txn);
}

int lower_clear_origin(struct overlay *overlay, struct lower *lower)
{
    if (!lower->node)
        return 0;
    AUTO_REF struct node_ref owner = {overlay, node_ref(lower->node)};
    int r = owner.node->id ? cut_from_origin(overlay, owner.node) : 0;
    if (r == 0 && lower->node)
        node_detach(overlay, owner.node);
    return r;
}

int lower_replace_mask(struct overlay *overlay, struct lower *lower, const struct mask *mask)
{
    struct mask old = lower_mask(lower);
    int r = mask_store(overlay, lower, mask, RESERVE_FOR_DELETING);

    if (r < 0)
        return r;
    merge_base_drop(overlay, lower, &old);
    merge_base_keep(overlay, lower);
    return 0;
}

int lower_unmask(struct overlay *overlay, struct lower *lower)
{
    if (!lower || !lower->mask)
        return 0;
    int r = lower_clear_origin(overlay, lower);
    if (r == 0)
        r = lower_replace_mask(overlay, lower, NULL);
    observe_name_change(overlay, lower->parent->node, lower->name);
    return r;
}

/* With `keep_mode`, an unmerged chmod stays a change, against the project's present mode. */
static int take_as_origin(struct overlay *overlay, struct node *dir, struct lower *lower,
                          const struct stat *st, bool keep_mode)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    struct attrs attrs = node_attrs(dir);
    bool differs =
        keep_mode && attrs.overrides & OVERRIDE_MODE && attrs.mode != (st->st_mode & ALLPERMS);

    attrs.overrides &= OVERRIDE_INO | OVERRIDE_XATTRS | (differs ? OVERRIDE_MODE : 0);
    txn_update(&txn, dir, lower, &attrs);
    int r = txn_commit(&txn);
    if (r < 0 || !lower->parent)
        return r;
    return lower_replace_mask(overlay, lower,
                              differs ? &(struct mask){.was = stat_data_of(st)} : NULL);
}

int dir_set_origin(struct overlay *overlay, struct node *dir, struct lower *lower, bool keep_mode)
{
    AUTO_OWNED struct strvec names = {0};
    struct lower_status status;
    int r = lower_stat(overlay, lower, &status);

    if (r < 0)
        return r;
    if (!S_ISDIR(status.st.st_mode))
        return -ENOENT;
    if (dir->origin != lower) {
        r = lower_clear_origin(overlay, lower);
        lower_list(overlay, lower, &names);
    }
    if (r == 0)
        r = take_as_origin(overlay, dir, lower, &status.st, keep_mode);
    /* The kernel may remember that these names did not exist. */
    VEC_EACH (const char *, name, &names) {
        if (!dentry_find(dir, name))
            observe_name_change(overlay, dir, name);
    }
    observe_node_change(overlay, dir);
    return r;
}

int unmask_parents(struct overlay *overlay, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    struct lower *lower = overlay->project;
    struct node *dir = overlay->root;

    path_split(path, &names);
    for (size_t i = 0; i + 1 < names.count; i++) {
        lower = lower_get(lower, names.items[i]);
        lower_assign_id(overlay, lower);
        const struct dentry *dentry = dir ? dentry_find(dir, lower->name) : NULL;
        dir = dentry ? dentry->node : NULL;
        if (dir ? S_ISDIR(dir->type) && dir->origin == lower : !lower->mask)
            continue;
        if (lower_dir_fd(overlay, lower) < 0)
            return 0;
        if (dir && !S_ISDIR(dir->type))
            return -ENOTDIR;
        int r = dir ? dir_set_origin(overlay, dir, lower, true) : lower_unmask(overlay, lower);
        if (r < 0)
            return r;
    }
    return 0;
}

static void collect_dentries(struct overlay *overlay, const char *path, struct dentry_vec *dentries)
{
    struct dentry *top = dentry_at(overlay, path);

    if (top)
        vec_push(dentries, top);
    if (top || !*path)
        dentry_collect(top ? top->node : overlay->root, dentries);
}

int pass_drop_dentries(struct overlay *overlay, const struct update_step *step)
{
    AUTO_VEC struct dentry_vec dentries = {0};

    collect_dentries(overlay, step->path, &dentries);
    while (dentries.count > 0) {
        int r = dentry_revert(overlay, vec_pop(&dentries));
        if (r < 0)
            return r;
    }
    return 0;
}

int pass_restore_lower(struct overlay *overlay, const struct update_step *step)
{
    AUTO_VEC struct dentry_vec dentries = {0};
    AUTO_VEC struct lower_vec all = {0};
    AUTO_VEC struct lower_vec masked = {0};
    int r = *step->path ? unmask_parents(overlay, step->path)
                        : dir_set_origin(overlay, overlay->root, overlay->project, false);

    if (r < 0)
        return r;
    /* The project shows through the directories that dentry_revert() has kept. */
    collect_dentries(overlay, step->path, &dentries);
    VEC_EACH (const struct dentry *, dentry, &dentries) {
        r = dir_set_origin(overlay, dentry->node, lower_at_entry(overlay, dentry), false);
        if (r < 0)
            return r;
    }
    /* Masked lower paths have ids, so they outlast whatever the last loop prunes. */
    lower_collect(lower_at(overlay, step->path), &all);
    VEC_EACH (struct lower *, lower, &all) {
        if (lower->mask)
            vec_push(&masked, lower);
    }
    VEC_EACH (struct lower *, lower, &masked) {
        r = lower_unmask(overlay, lower);
        if (r < 0)
            return r;
    }
    return 0;
}

int pass_prune(struct overlay *overlay, const struct update_step *step)
{
    prune_path(overlay, step->path);
    return 0;
}
