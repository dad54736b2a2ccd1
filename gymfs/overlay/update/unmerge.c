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

static int claim_shown(struct overlay *overlay, const struct lower *lower, const char *path)
{
    AUTO_REF struct node_ref shown = {.overlay = overlay};
    struct stat st;
    int r = lower->mask ? -ENOENT : view_walk(overlay, path, &shown.node, &st);

    if (r < 0)
        return r == -ENOENT || r == -ENOTDIR ? 0 : r;
    return node_record(overlay, shown.node);
}

/* The project may have its old mode back already. */
static int hold_mode(struct overlay *overlay, struct node *node, const struct update_step *step)
{
    struct stat st;
    int r = node_stat(overlay, node, &st);

    if (r < 0)
        return r;
    bool is_back = step->unmerge == UNMERGE_MODE && !(node_attrs(node).overrides & OVERRIDE_MODE) &&
                   st.st_mode == step->base.mode;
    struct attr_change same = attr_change_of_mode(is_back ? step->version.mode : st.st_mode);
    return view_set_attrs(overlay, node, &same);
}

static bool descends_from_base(const struct update_step *step)
{
    return !step->from && !step->base_has_moved &&
           (step->base.mode & S_IFMT) == (step->entry.mode & S_IFMT);
}

static int hold(struct overlay *overlay, struct node *node, const struct update_step *step)
{
    if (node_is_written(node))
        return 0;
    if (step->unmerge == UNMERGE_MODE || S_ISDIR(node->type))
        return hold_mode(overlay, node, step);
    int r = copy_batch_add(overlay, node);
    observe_node_change(overlay, node);
    return r;
}

/* NULL if the step leaves nothing to hold. */
static struct node *node_to_hold(const struct lower *lower, const struct update_step *step)
{
    struct node *node = lower->node;

    if (!step->entry.mode || !node || !node->id)
        return NULL;
    /* A directory that only leads to changes is left for the version to take its place. */
    return step->unmerge == UNMERGE_VERSION && S_ISDIR(node->type) ? NULL : node;
}

int pass_record_shown(struct overlay *overlay, const struct update_step *step)
{
    struct lower *lower = lower_at(overlay, step->path);
    bool claims = step->entry.mode && step->unmerge != UNMERGE_VERSION;
    int r = claims ? claim_shown(overlay, lower, step->path) : 0;
    struct node *node = node_to_hold(lower, step);

    return r == 0 && node ? hold(overlay, node, step) : r;
}

int pass_detach_shown(struct overlay *overlay, const struct update_step *step)
{
    struct lower *lower = lower_at(overlay, step->path);
    struct node *node = node_to_hold(lower, step);

    if (node && step->is_cut_short && node->size == step->entry.size)
        cut_short_set(overlay, node, true);
    return node && !descends_from_base(step) ? lower_clear_origin(overlay, lower) : 0;
}

/* To undo a chmod leaves the project's bytes alone, so the session's base keeps its own. */
static int restore_base_mode(struct overlay *overlay, struct lower *lower, mode_t mode)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct mask mask = *lower->mask;

    mask.was.mode = mode;
    txn_mask(&txn, lower, &mask);
    return txn_commit(&txn);
}

int pass_restore_base(struct overlay *overlay, const struct update_step *step)
{
    struct lower *lower = lower_at(overlay, step->path);

    if (!step->base.mode) {
        read_log_note_none(overlay, step->path);
        return lower_unmask(overlay, lower);
    }
    if (step->unmerge == UNMERGE_MODE && S_ISREG(step->base.mode) &&
        S_ISREG(lower_mask(lower).was.mode))
        return restore_base_mode(overlay, lower, step->base.mode);
    int r = lower_replace_mask(overlay, lower,
                               &(struct mask){.was = step->base, .remake = step->remake});
    if (r == 0 && step->base_file)
        merge_base_keep_file(overlay, lower, step->base_file);
    return r;
}

int pass_restore_origin(struct overlay *overlay, const struct update_step *step)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    const struct dentry *entry = step->from ? dentry_at(overlay, step->path) : NULL;

    if (!entry || entry->node->origin || !node_is_written(entry->node))
        return 0;
    struct lower *origin = lower_at(overlay, step->from);
    struct attrs attrs = node_attrs(entry->node);
    if (!origin->mask || origin->node)
        return 0;
    txn_update(&txn, entry->node, origin, &attrs);
    return txn_commit(&txn);
}
