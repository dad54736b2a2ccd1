/*
 * The session's part in an undo. It copies up what was merged while the project still has that, so
 * that the view stays the same when the project goes back. Where the merge combined both sides, the
 * session gets back its own version, which the project never had.
 */
#include "lib/alloc.h"
#include "lib/path.h"
#include "overlay/update/passes.h"
#include "overlay/update/view_cursor.h"

/* Makes the node's mode an override. The project may have its old mode back already. */
static int keep_mode(struct overlay *overlay, struct node *node, const struct update_step *step)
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
    return !step->from && !step->base_has_moved && same_type(step->base.mode, step->entry.mode);
}

/* The recorded node that the step turns back into a change, or NULL if there is none. */
static struct node *node_to_keep(const struct lower *lower, const struct update_step *step)
{
    struct node *node = lower->node;

    if (!step->entry.mode || !node || !node->id)
        return NULL;
    /* A directory that only leads to changes is left for the version to take its place. */
    return step->unmerge == UNMERGE_VERSION && S_ISDIR(node->type) ? NULL : node;
}

static int record_path(struct view_cursor *cursor, const char *path)
{
    struct node *shown = NULL;
    int r = view_cursor_find(cursor, path, &shown);

    if (r < 0)
        return r == -ENOENT || r == -ENOTDIR ? 0 : r;
    return node_record(cursor->overlay, shown);
}

static int record_shown(struct view_cursor *cursor, const struct update_step *step)
{
    struct overlay *overlay = cursor->overlay;
    struct lower *lower = lower_at(overlay, step->path);
    bool records = step->entry.mode && step->unmerge != UNMERGE_VERSION && !lower->mask;
    int r = records ? record_path(cursor, step->path) : 0;
    struct node *node = node_to_keep(lower, step);

    if (r < 0 || !node || node_is_written(node))
        return r;
    if (step->unmerge == UNMERGE_MODE || S_ISDIR(node->type))
        return keep_mode(overlay, node, step);
    r = copy_batch_add(overlay, node);
    observe_node_change(overlay, node);
    return r;
}

/* Children come first. A step that fails does not stop the others. Returns the first failure. */
int pass_record_shown(struct overlay *overlay, const struct update_step *steps, size_t count)
{
    AUTO_VIEW_CURSOR struct view_cursor cursor = {.overlay = overlay};
    int r = 0;

    for (size_t i = count; i-- > 0;) {
        int result = record_shown(&cursor, &steps[i]);
        r = r ?: result;
    }
    return r;
}

int pass_detach_shown(struct overlay *overlay, const struct update_step *step)
{
    struct lower *lower = lower_at(overlay, step->path);
    struct node *node = node_to_keep(lower, step);

    if (node && step->is_cut_short && node->size == step->entry.size)
        cut_short_set(overlay, node, true);
    return node && !descends_from_base(step) ? lower_clear_origin(overlay, lower) : 0;
}

int pass_restore_base(struct overlay *overlay, const struct update_step *step)
{
    struct lower *lower = lower_at(overlay, step->path);

    if (!step->base.mode) {
        read_log_note_none(overlay, step->path);
        return lower_unmask(overlay, lower);
    }
    /* The session's copy is of this version, although it was read under the new name. */
    if (step->is_carried && S_ISREG(step->base.mode))
        read_log_note_brought(overlay, step->path, &step->base, -1);
    /* To undo a chmod leaves the project's bytes alone, so the session's base keeps its own. */
    struct mask mask = lower_mask(lower);
    if (step->unmerge == UNMERGE_MODE && S_ISREG(step->base.mode) && S_ISREG(mask.was.mode)) {
        mask.was.mode = step->base.mode;
        return mask_store(overlay, lower, &mask, RESERVE_UNTOUCHED);
    }
    int r = lower_replace_mask(overlay, lower,
                               &(struct mask){.was = step->base, .remake = step->remake});
    if (r < 0)
        return r;
    if (step->base_file)
        merge_base_keep_file(overlay, lower, step->base_file);
    return 0;
}

int pass_restore_origin(struct overlay *overlay, const struct update_step *step)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    const struct dentry *dentry = step->from ? dentry_at(overlay, step->path) : NULL;

    if (!dentry || dentry->node->origin || !node_is_written(dentry->node))
        return 0;
    struct lower *origin = lower_at(overlay, step->from);
    struct attrs attrs = node_attrs(dentry->node);
    if (!origin->mask || (origin->node && origin->node->id))
        return 0;
    /* The kernel may still hold the file that the view showed under the old name. */
    int r = lower_clear_origin(overlay, origin);
    if (r < 0)
        return r;
    txn_update(&txn, dentry->node, origin, &attrs);
    return txn_commit(&txn);
}

enum {
    MAX_SINGLE_SYNCS = 16
};

static int restore_dir(struct overlay *overlay, struct node_ref *at, const struct update_step *step)
{
    const struct attr_change change = attr_change_of_mode(step->version.mode);
    int r = view_enter(overlay, at, path_basename(step->path), step->version.mode);

    if (r < 0)
        return r;
    r = view_set_attrs(overlay, at->node, &change);
    if (r < 0)
        return r;
    observe_node_change(overlay, at->node);
    return 0;
}

/* One transaction, so that a kill never leaves the name empty. `shown` is lower-only, or NULL. */
static int publish(struct overlay *overlay, struct view_name where, struct node *shown,
                   const struct staged_version *version)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct attrs attrs = {.overrides = version->step->is_cut_short ? CUT_SHORT : 0};
    int r = shown ? txn_mask_origin(&txn, shown) : 0;

    if (r == 0)
        r = version_publish(&txn, where, version, NULL, &attrs);
    if (r == 0 && shown)
        node_detach(overlay, shown);
    return r;
}

static int restore_file(struct overlay *overlay, struct view_name where,
                        const struct staged_version *version)
{
    AUTO_REF struct node_ref shown = {.overlay = overlay};
    mode_t mode = version->wanted.st_mode;
    int r = view_find(&shown, where.dir, where.name);

    if (r < 0 && r != -ENOENT)
        return r;
    if (shown.node && (S_ISDIR(shown.node->type) || !mode)) {
        r = view_remove_name(overlay, where, shown.node);
        node_ref_release(&shown);
        if (r < 0)
            return r;
    }
    if (!mode)
        return 0;
    r = node_record(overlay, where.dir);
    if (r < 0)
        return r;
    r = copy_up_dir(overlay, where.dir);
    if (r < 0)
        return r;
    return publish(overlay, where, shown.node, version);
}

/* Whether the session has changed the path again since the merge. */
static bool is_changed_again(struct overlay *overlay, const struct update_step *step)
{
    const struct lower *lower = lower_at(overlay, step->path);
    const struct dentry *dentry = dentry_at(overlay, step->path);

    if (lower->mask || !dentry)
        return lower->mask;
    if (!S_ISDIR(dentry->node->type))
        return true;
    return dentry->node->dentries.count > 0 && !S_ISDIR(step->version.mode);
}

static int restore_version(struct overlay *overlay, const struct staged_version *version)
{
    const struct update_step *step = version->step;
    AUTO_REF struct node_ref at = {.overlay = overlay};
    struct stat st;

    if (is_changed_again(overlay, step))
        return 0;
    if (version->result < 0)
        return version->result;
    if (!step->version.mode && view_walk(overlay, step->path, &at.node, &st) < 0)
        return 0;
    node_ref_release(&at);
    int r = view_enter_parents(overlay, &at, step->path);
    if (r < 0)
        return r == -ENOTDIR ? 0 : r;
    if (S_ISDIR(step->version.mode))
        return restore_dir(overlay, &at, step);
    return restore_file(overlay, (struct view_name){at.node, path_basename(step->path)}, version);
}

/*
 * Takes all steps at once, so that one sync does for many files. A step that fails does not stop
 * the others. Returns the first failure.
 */
int pass_restore_versions(struct overlay *overlay, const struct update_step *steps, size_t count)
{
    AUTO_FREE struct staged_version *versions = xzalloc((count + 1) * sizeof *versions);
    size_t files = 0;
    size_t used = 0;
    int r = 0;

    for (size_t i = 0; i < count; i++) {
        mode_t mode = steps[i].version.mode;
        if (steps[i].unmerge != UNMERGE_VERSION || is_changed_again(overlay, &steps[i]))
            continue;
        struct staged_version *version = &versions[used++];
        *version = version_begin(overlay, &steps[i], i);
        if (mode && !S_ISDIR(mode))
            version->result = version_write(overlay, version, ++files <= MAX_SINGLE_SYNCS);
    }
    int synced = files > MAX_SINGLE_SYNCS ? checked(syncfs(overlay->work_fd)) : 0;
    for (size_t i = 0; i < used; i++) {
        int result = synced < 0 ? synced : restore_version(overlay, &versions[i]);
        r = r ?: result;
        unlinkat(overlay->work_fd, versions[i].temp_name, 0);
    }
    return r;
}
