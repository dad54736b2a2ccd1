/*
 * The session's part in `gym update`, and in dropping some lines of a file. Each transaction leaves
 * a change that is right against its base, so a kill may end the update anywhere.
 */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/update/passes.h"

#include <fcntl.h>
#include <string.h>

/* Whether the session has left the file as it was when the new version was made from it. */
static bool is_as_read(struct overlay *overlay, struct node *node, const struct update_step *step)
{
    struct stat st;

    if (!S_ISREG(node->type) || !node->in_upper)
        return S_ISREG(node->type) && !node->copying;
    return node_stat(overlay, node, &st) == 0 && st.st_mode == step->old_version.mode &&
           step->old_version.file && node_shows_file(overlay, node, step->old_version.file);
}

/* The session is about to have the project's edits, so a review must not take them for unseen. */
static void note_as_read(struct overlay *overlay, const char *path, const struct update_step *step)
{
    AUTO_CLOSE int fd =
        step->base_file ? open_regular(overlay->session->dir_fd, step->base_file) : -1;

    if (S_ISREG(step->entry.mode))
        read_log_note_brought(overlay, path, &step->entry, fd);
}

/* Until this is done, the base is the project's file itself. */
static void keep_new_base(struct overlay *overlay, struct lower *lower,
                          const struct update_step *step)
{
    if (step->base_file)
        merge_base_keep_file(overlay, lower, step->base_file);
}

/* A rename that only the contents told of must outlast their change. */
static struct lower *origin_for(const struct node *old, struct lower *base,
                                const struct update_step *step)
{
    bool is_free = !base->node || base->node->links == 0;

    return old->origin ?: step->from && is_free ? base : NULL;
}

/* The new text and its base go in one transaction: either one alone would undo somebody's edits. */
static int publish(struct overlay *overlay, struct dentry *dentry,
                   const struct staged_version *version, bool has_new_base)
{
    const struct update_step *step = version->step;
    AUTO_TXN struct txn txn = {.overlay = overlay};
    AUTO_REF struct node_ref old = {overlay, node_ref(dentry->node)};
    struct view_name at = {dentry->dir, path_basename(step->path)};
    struct lower *base = lower_at(overlay, step->from ?: step->path);
    struct mask old_mask = lower_mask(base);
    struct attrs attrs = {.overrides = step->has_markers ? MARKERS_UNREAD : 0};
    int r = copy_up_dir(overlay, at.dir) ?: removal_prepare(&txn, at, old.node);

    if (r < 0)
        return r;
    history_before_removal(overlay, at.dir, at.name, old.node);
    if (has_new_base) {
        note_as_read(overlay, step->from ?: step->path, step);
        txn_mask(&txn, base, &(struct mask){.was = step->entry});
    } else {
        attrs.overrides = node_attrs(old.node).overrides & (CUT_SHORT | MARKERS_UNREAD);
    }
    r = version_publish(&txn, at, version, origin_for(old.node, base, step), &attrs);
    if (r < 0)
        return r;
    observe_node_change(overlay, old.node);
    if (has_new_base)
        merge_base_drop(overlay, base, &old_mask);
    keep_new_base(overlay, base, step);
    return 0;
}

static int rewrite(struct overlay *overlay, struct dentry *dentry, const struct update_step *step,
                   bool has_new_base)
{
    struct staged_version version = version_begin(overlay, step, 0);
    int r =
        version_write(overlay, &version, true) ?: publish(overlay, dentry, &version, has_new_base);

    unlinkat(overlay->work_fd, version.temp_name, 0);
    return r;
}

static int move_file(struct overlay *overlay, struct view_name from, struct view_name to,
                     const struct update_step *step)
{
    bool has_base = step->entry.mode && !step->from;
    struct lower_status status;

    if (has_base)
        note_as_read(overlay, step->moved_to, step);
    int r = view_rename(overlay, from, to, 0);
    observe_name_change(overlay, from.dir, from.name);
    observe_name_change(overlay, to.dir, to.name);
    observe_node_change(overlay, from.dir);
    observe_node_change(overlay, to.dir);
    if (r < 0 || !has_base)
        return r;
    struct lower *base = lower_at(overlay, step->moved_to);
    r = lower_replace_mask(overlay, base, &(struct mask){.was = step->entry});
    if (r < 0)
        return r;
    keep_new_base(overlay, base, step);
    /* The user may have put another file under the old name since the review. */
    struct lower *old = lower_at(overlay, step->path);
    return lower_stat(overlay, old, &status) == -ENOENT ? lower_unmask(overlay, old) : 0;
}

static int move(struct overlay *overlay, const struct update_step *step)
{
    AUTO_REF struct node_ref to_dir = {.overlay = overlay};
    const struct dentry *dentry = dentry_at(overlay, step->path);
    AUTO_REF struct node_ref from_dir = {overlay, node_ref(dentry->dir)};
    bool is_dir = S_ISDIR(dentry->node->type);
    const char *name = path_basename(step->moved_to);

    int r = view_enter_parents(overlay, &to_dir, step->moved_to);
    if (r < 0)
        return r;
    if (is_dir)
        return view_enter(overlay, &to_dir, name, step->old_version.mode);
    return move_file(overlay, (struct view_name){from_dir.node, path_basename(step->path)},
                     (struct view_name){to_dir.node, name}, step);
}

/* A step whose paths the session has changed again is left out, for the caller to make anew. */
int pass_bring_edits(struct overlay *overlay, const struct update_step *step)
{
    struct dentry *dentry = dentry_at(overlay, step->path);
    int r = 0;

    if (!dentry || !same_type(dentry->node->type, step->old_version.mode))
        return 0;
    if (step->moved_to && !S_ISDIR(dentry->node->type) &&
        (dentry_at(overlay, step->moved_to) || lower_at(overlay, step->moved_to)->mask))
        return 0;
    if (step->version.file && !is_as_read(overlay, dentry->node, step))
        return 0;
    if (step->version.file)
        r = rewrite(overlay, dentry, step, true);
    return r == 0 && step->moved_to ? move(overlay, step) : r;
}

int pass_rewrite(struct overlay *overlay, const struct update_step *step)
{
    struct dentry *dentry = dentry_at(overlay, step->path);

    if (!S_ISREG(step->version.mode) || !step->version.file || step->from || step->base_file)
        return -EINVAL;
    if (!dentry || !dentry->node->in_upper || !is_as_read(overlay, dentry->node, step))
        return -EAGAIN;
    return rewrite(overlay, dentry, step, false);
}

/* A move out of a directory that the project has lost would make the session keep that. */
int pass_drop_moved_dirs(struct overlay *overlay, const struct update_step *step)
{
    AUTO_FREE char *path = xstrdup(step->moved_to ? step->path : "");
    int r = 0;

    for (; r == 0 && *path; path_pop(path)) {
        struct dentry *dentry = dentry_at(overlay, path);
        if (!dentry)
            continue;
        const struct node *dir = dentry->node;
        if (!S_ISDIR(dir->type) || dir->dentries.count > 0 ||
            (dir->origin ? dir->origin->mask != NULL : strcmp(path, step->path) != 0))
            break;
        r = dentry_revert(overlay, dentry);
    }
    return r;
}
