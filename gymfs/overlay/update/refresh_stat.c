/* Keeps covers true when gym itself has moved what they speak of, and so changed its ctime. */
#include "lib/alloc.h"
#include "lib/id_map.h"
#include "overlay/journal/txn.h"
#include "overlay/merge_base.h"
#include "overlay/update/passes.h"
#include "overlay/update/restore_lower.h"

static int follow(struct layer *layer, struct source *source, const struct identity *now)
{
    AUTO_TXN struct txn txn = {.layer = layer, .claim = RESERVE_FOR_DELETING};
    AUTO_FREE char *path = source_path(source);
    struct cover cover = *source->cover;

    cover.was = *now;
    txn_cover(&txn, source, &cover);
    int r = txn_commit(&txn);
    /* A mere deletion needs no base. */
    if (r == 0 && (source->node || entry_at(layer, path)))
        merge_base_keep(layer, source);
    return r;
}

static bool is_about(const struct amend_step *step, const struct source *source)
{
    return step && source && source->cover && same_identity(&step->base, &source->cover->was);
}

static int follow_own_paths(struct layer *layer, const struct amend_step *steps, size_t count)
{
    int r = 0;

    for (size_t i = 0; r == 0 && i < count; i++) {
        struct source *source = source_find_path(layer, steps[i].path);
        if (is_about(&steps[i], source))
            r = follow(layer, source, &steps[i].entry);
    }
    return r;
}

static int compare_inos(const void *a, const void *b)
{
    uint64_t left = ((const struct amend_step *)a)->base.ino;
    uint64_t right = ((const struct amend_step *)b)->base.ino;

    return (left > right) - (left < right);
}

/*
 * The other names of a file, which share its ctime. Also what a release has left: empty covers, and
 * copies that have no base.
 */
static int follow_others(struct layer *layer, const struct amend_step *sorted, size_t count)
{
    AUTO_VEC struct vec sources = {0};
    int r = 0;

    registry_list(&layer->sources, &sources);
    VEC_EACH (struct source *, source, &sources) {
        if (r < 0 || !source->cover)
            continue;
        struct amend_step key = {.base = source->cover->was};
        const struct amend_step *step = bsearch(&key, sorted, count, sizeof key, compare_inos);
        if (!key.base.mode)
            r = source_uncover(layer, source);
        else if (is_about(step, source) && step->entry.ino == key.base.ino)
            r = follow(layer, source, &step->entry);
        else if (source->node && node_is_written(source->node) && !node_is_in_place(source->node))
            merge_base_keep(layer, source);
    }
    return r;
}

int layer_follow(struct layer *layer, const struct amend_step *steps, size_t count)
{
    AUTO_FREE struct amend_step *sorted = xreallocarray(NULL, count + 1, sizeof *sorted);
    int r = follow_own_paths(layer, steps, count);

    for (size_t i = 0; i < count; i++)
        sorted[i] = steps[i];
    qsort(sorted, count, sizeof *sorted, compare_inos);
    return r < 0 ? r : follow_others(layer, sorted, count);
}
