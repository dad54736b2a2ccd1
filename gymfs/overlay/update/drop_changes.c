/* Puts a part of the view back to what the project has. */
#include "overlay/prune.h"
#include "overlay/update/passes.h"
#include "overlay/update/restore_lower.h"

static void collect_entries(struct layer *layer, const char *path, struct vec *entries)
{
    struct entry *top = entry_at(layer, path);

    if (top)
        vec_push(entries, top);
    if (top || !*path)
        entry_collect(top ? top->node : layer->root, entries);
}

int layer_drop_entries(struct layer *layer, const struct amend_step *step)
{
    AUTO_VEC struct vec entries = {0};
    int r = 0;

    collect_entries(layer, step->path, &entries);
    while (r == 0 && entries.count > 0)
        r = entry_revert(layer, vec_pop(&entries));
    return r;
}

static int adopt_kept_dirs(struct layer *layer, const char *path)
{
    AUTO_VEC struct vec entries = {0};
    int r = *path ? 0 : dir_adopt(layer, layer->root, layer->project, false);

    collect_entries(layer, path, &entries);
    for (size_t i = 0; r == 0 && i < entries.count; i++) {
        const struct entry *entry = entries.items[i];
        r = dir_adopt(layer, entry->node, source_at_entry(layer, entry), false);
    }
    return r;
}

static int uncover_tree(struct layer *layer, struct source *top)
{
    AUTO_VEC struct vec all = {0};
    AUTO_VEC struct vec covered = {0};

    /* Covered sources have ids, so they outlast whatever the loop below prunes. */
    source_collect(top, &all);
    VEC_EACH (struct source *, source, &all) {
        if (source->cover)
            vec_push(&covered, source);
    }
    VEC_EACH (struct source *, source, &covered) {
        int r = source_uncover(layer, source);
        if (r < 0)
            return r;
    }
    return 0;
}

int layer_restore(struct layer *layer, const struct amend_step *step)
{
    int r = open_way_to(layer, step->path);

    if (r == 0)
        r = adopt_kept_dirs(layer, step->path);
    return r < 0 ? r : uncover_tree(layer, source_at(layer, step->path));
}

int layer_drop_abandoned(struct layer *layer, const struct amend_step *step)
{
    drop_abandoned_along(layer, step->path);
    return 0;
}
