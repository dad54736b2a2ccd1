/* Puts a part of the view back to what the project has. */
#include "overlay/prune.h"
#include "overlay/update/passes.h"
#include "overlay/update/restore_lower.h"

static void collect_entries(struct overlay *overlay, const char *path, struct dentry_vec *entries)
{
    struct dentry *top = dentry_at(overlay, path);

    if (top)
        vec_push(entries, top);
    if (top || !*path)
        dentry_collect(top ? top->node : overlay->root, entries);
}

int pass_drop_entries(struct overlay *overlay, const struct update_step *step)
{
    AUTO_VEC struct dentry_vec entries = {0};
    int r = 0;

    collect_entries(overlay, step->path, &entries);
    while (r == 0 && entries.count > 0)
        r = dentry_revert(overlay, vec_pop(&entries));
    return r;
}

static int adopt_kept_dirs(struct overlay *overlay, const char *path)
{
    AUTO_VEC struct dentry_vec entries = {0};
    int r = *path ? 0 : dir_set_origin(overlay, overlay->root, overlay->project, false);

    collect_entries(overlay, path, &entries);
    for (size_t i = 0; r == 0 && i < entries.count; i++) {
        const struct dentry *entry = entries.items[i];
        r = dir_set_origin(overlay, entry->node, lower_at_entry(overlay, entry), false);
    }
    return r;
}

static int unmask_tree(struct overlay *overlay, struct lower *top)
{
    AUTO_VEC struct lower_vec all = {0};
    AUTO_VEC struct lower_vec masked = {0};

    /* Masked lower paths have ids, so they outlast whatever the loop below prunes. */
    lower_collect(top, &all);
    VEC_EACH (struct lower *, lower, &all) {
        if (lower->mask)
            vec_push(&masked, lower);
    }
    VEC_EACH (struct lower *, lower, &masked) {
        int r = lower_unmask(overlay, lower);
        if (r < 0)
            return r;
    }
    return 0;
}

int pass_restore_lower(struct overlay *overlay, const struct update_step *step)
{
    int r = unmask_parents(overlay, step->path);

    if (r == 0)
        r = adopt_kept_dirs(overlay, step->path);
    return r < 0 ? r : unmask_tree(overlay, lower_at(overlay, step->path));
}

int pass_prune(struct overlay *overlay, const struct update_step *step)
{
    prune_path(overlay, step->path);
    return 0;
}
