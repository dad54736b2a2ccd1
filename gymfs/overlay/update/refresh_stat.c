/* Updates the stat data in masks after gym itself has moved files, which changes their ctime. */
#include "lib/alloc.h"
#include "overlay/update/passes.h"

static int refresh_mask(struct overlay *overlay, struct lower *lower, const struct stat_data *now)
{
    AUTO_FREE char *path = lower_path(lower);
    struct mask mask = *lower->mask;

    mask.was = *now;
    int r = mask_store(overlay, lower, &mask, RESERVE_FOR_DELETING);
    if (r < 0)
        return r;
    /* A mere deletion needs no base. */
    if (lower->node || dentry_at(overlay, path))
        merge_base_keep(overlay, lower);
    return 0;
}

static bool is_about(const struct update_step *step, const struct lower *lower)
{
    return step && lower && lower->mask && same_stat_data(&step->base, &lower->mask->was);
}

static int compare_inos(const void *a, const void *b)
{
    uint64_t left = ((const struct update_step *)a)->base.ino;
    uint64_t right = ((const struct update_step *)b)->base.ino;

    return (left > right) - (left < right);
}

/*
 * Refreshes the masks of a file's other names, which share its ctime. Also cleans up what
 * UPDATE_PRE_MERGE has left: empty masks, and copies that have no base.
 */
static int refresh_others(struct overlay *overlay, const struct update_step *sorted, size_t count)
{
    AUTO_VEC struct lower_vec lowers = {0};

    id_map_list(&overlay->lowers, &lowers.raw);
    VEC_EACH (struct lower *, lower, &lowers) {
        if (!lower->mask)
            continue;
        struct update_step key = {.base = lower->mask->was};
        const struct update_step *step = bsearch(&key, sorted, count, sizeof key, compare_inos);
        int r = 0;
        if (!key.base.mode)
            r = lower_unmask(overlay, lower);
        else if (is_about(step, lower) && step->entry.ino == key.base.ino)
            r = refresh_mask(overlay, lower, &step->entry);
        else if (lower->node && node_is_written(lower->node) && !node_path_unchanged(lower->node))
            merge_base_keep(overlay, lower);
        if (r < 0)
            return r;
    }
    return 0;
}

int pass_refresh_stat(struct overlay *overlay, const struct update_step *steps, size_t count)
{
    AUTO_FREE struct update_step *sorted = xreallocarray(NULL, count + 1, sizeof *sorted);

    for (size_t i = 0; i < count; i++) {
        struct lower *lower = lower_find_path(overlay, steps[i].path);
        int r = is_about(&steps[i], lower) ? refresh_mask(overlay, lower, &steps[i].entry) : 0;
        if (r < 0)
            return r;
        sorted[i] = steps[i];
    }
    qsort(sorted, count, sizeof *sorted, compare_inos);
    return refresh_others(overlay, sorted, count);
}
