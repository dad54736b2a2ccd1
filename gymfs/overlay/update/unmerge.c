/*
 * The session's part in an undo. It takes over what was merged while the project still has it, so
 * the view does not move when the project goes back.
 */
#include "overlay/copy_batch.h"
#include "overlay/cut_short.h"
#include "overlay/merge_base.h"
#include "overlay/ops.h"
#include "overlay/read_log.h"
#include "overlay/record_node.h"
#include "overlay/stat.h"
#include "overlay/update/passes.h"
#include "overlay/update/restore_lower.h"
#include "overlay/view.h"

static int claim_shown(struct layer *layer, const struct source *source, const char *path)
{
    AUTO_REF struct node_ref shown = {.layer = layer};
    struct stat st;
    int r = source->cover ? -ENOENT : view_walk(layer, path, &shown.node, &st);

    if (r < 0)
        return r == -ENOENT || r == -ENOTDIR ? 0 : r;
    return node_claim(layer, shown.node);
}

/* The project may have its old mode back already. */
static int hold_mode(struct layer *layer, struct node *node, const struct amend_step *step)
{
    struct stat st;
    int r = node_stat(layer, node, &st);

    if (r < 0)
        return r;
    bool is_back = step->hold == HOLD_MODE && !(node_attrs(node).own & OWN_MODE) &&
                   st.st_mode == step->base.mode;
    struct attr_change same = attr_change_of_mode(is_back ? step->version.mode : st.st_mode);
    return view_set_attrs(layer, node, &same);
}

static bool descends_from_base(const struct amend_step *step)
{
    return !step->from && !step->base_has_moved &&
           (step->base.mode & S_IFMT) == (step->entry.mode & S_IFMT);
}

static int hold(struct layer *layer, struct node *node, const struct amend_step *step)
{
    if (node_is_written(node))
        return 0;
    if (step->hold == HOLD_MODE || S_ISDIR(node->type))
        return hold_mode(layer, node, step);
    int r = copy_batch_add(layer, node);
    announce_node(layer, node);
    return r;
}

/* NULL if the step leaves nothing to hold. */
static struct node *node_to_hold(const struct source *source, const struct amend_step *step)
{
    struct node *node = source->node;

    if (!step->entry.mode || !node || !node->id)
        return NULL;
    /* A directory that only leads to changes is left for the version to take its place. */
    return step->hold == HOLD_VERSION && S_ISDIR(node->type) ? NULL : node;
}

int layer_hold_shown(struct layer *layer, const struct amend_step *step)
{
    struct source *source = source_at(layer, step->path);
    bool claims = step->entry.mode && step->hold != HOLD_VERSION;
    int r = claims ? claim_shown(layer, source, step->path) : 0;
    struct node *node = node_to_hold(source, step);

    return r == 0 && node ? hold(layer, node, step) : r;
}

int layer_disown_shown(struct layer *layer, const struct amend_step *step)
{
    struct source *source = source_at(layer, step->path);
    struct node *node = node_to_hold(source, step);

    if (node && step->is_cut_short && node->size == step->entry.size)
        cut_short_set(layer, node, true);
    return node && !descends_from_base(step) ? source_disown(layer, source) : 0;
}

/* To undo a chmod leaves the project's bytes alone, so the session's base keeps its own. */
static int restore_base_mode(struct layer *layer, struct source *source, mode_t mode)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    struct cover cover = *source->cover;

    cover.was.mode = mode;
    txn_cover(&txn, source, &cover);
    return txn_commit(&txn);
}

int layer_restore_base(struct layer *layer, const struct amend_step *step)
{
    struct source *source = source_at(layer, step->path);

    if (!step->base.mode) {
        reads_note_none(layer, step->path);
        return source_uncover(layer, source);
    }
    if (step->hold == HOLD_MODE && S_ISREG(step->base.mode) &&
        S_ISREG(source_cover(source).was.mode))
        return restore_base_mode(layer, source, step->base.mode);
    int r = source_replace_cover(layer, source,
                                 &(struct cover){.was = step->base, .remake = step->remake});
    if (r == 0 && step->base_file)
        merge_base_keep_file(layer, source, step->base_file);
    return r;
}

int layer_restore_origin(struct layer *layer, const struct amend_step *step)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    const struct entry *entry = step->from ? entry_at(layer, step->path) : NULL;

    if (!entry || entry->node->origin || !node_is_written(entry->node))
        return 0;
    struct source *origin = source_at(layer, step->from);
    struct attrs attrs = node_attrs(entry->node);
    if (!origin->cover || origin->node)
        return 0;
    txn_update(&txn, entry->node, origin, &attrs);
    return txn_commit(&txn);
}
