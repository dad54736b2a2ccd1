/*
 * The session's part in an undo. It takes over what was merged while the project still has it, so
 * the view does not move when the project goes back.
 */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/table.h"
#include "overlay/copy_up.h"
#include "overlay/merge_base.h"
#include "overlay/read_log.h"
#include "overlay/update/passes.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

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

enum {
    MAX_SINGLE_SYNCS = 16
};

/* A step's version, on its way from work/ to its name. */
struct version {
    const struct update_step *step;
    char staged[32];
    struct stat wanted;
    int result; /* of staging it */
};

static struct stat own_status(const struct overlay *overlay, mode_t mode)
{
    return (struct stat){.st_mode = mode, .st_uid = overlay->uid, .st_gid = overlay->gid};
}

/* Leaves `found` empty if the name is free. */
static int look_up(struct overlay *overlay, struct dir_name place, struct node_ref *found)
{
    struct stat st;
    int r = view_lookup(overlay, place.dir, place.name, &found->node, &st);

    return r == -ENOENT ? 0 : r;
}

/* Unlike rmdir, this does not mind what the project has in a directory. */
static int take_out(struct overlay *overlay, struct dir_name place, struct node *node)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    int r = removal_prepare(&txn, place, node);

    if (r == 0 && node->id)
        txn_name(&txn, place.dir, place.name, 0);
    if (r == 0)
        r = removal_commit(&txn, place, node);
    if (r == 0)
        removal_complete(overlay, node);
    observe_name_change(overlay, place.dir, place.name);
    return r;
}

/* Replaces `at` with its directory `name`, which is made if need be. */
static int enter(struct overlay *overlay, struct node_ref *at, const char *name, mode_t mode)
{
    AUTO_REF struct node_ref parent = {overlay, TAKE_PTR(at->node)};
    struct dir_name place = {parent.node, name};
    struct stat wanted = own_status(overlay, mode);
    int r = look_up(overlay, place, at);

    if (r < 0 || (at->node && S_ISDIR(at->node->type)))
        return r;
    if (at->node)
        r = at->node->id ? -ENOTDIR : take_out(overlay, place, at->node);
    node_ref_release(at);
    if (r == 0)
        r = view_create(overlay, place.dir, name, &wanted, NULL, &at->node);
    observe_name_change(overlay, place.dir, name);
    return r;
}

static int enter_parent(struct overlay *overlay, const char *path, struct node_ref *at)
{
    AUTO_OWNED struct strvec names = {0};
    int r = 0;

    at->node = node_ref(overlay->root);
    path_split(path, &names);
    for (size_t i = 0; r == 0 && i + 1 < names.count; i++)
        r = enter(overlay, at, names.items[i], S_IFDIR | 0755);
    return r;
}

static int reinstate_dir(struct overlay *overlay, struct node_ref *at,
                         const struct update_step *step)
{
    const struct attr_change change = attr_change_of_mode(step->version.mode);
    int r = enter(overlay, at, path_basename(step->path), step->version.mode);

    if (r == 0)
        r = view_set_attrs(overlay, at->node, &change);
    if (r == 0)
        observe_node_change(overlay, at->node);
    return r;
}

/* Sets the size that is wanted. */
static int stage(struct overlay *overlay, struct version *version, bool durable)
{
    const char *file = version->step->version.file;
    struct stat *wanted = &version->wanted;
    AUTO_CLOSE int from = file ? open_regular(overlay->session->dir_fd, file) : -1;
    AUTO_BUF struct buf target = {0};
    struct stat st = {0};
    int r = file && from < 0 ? from : 0;

    if (r == 0 && file)
        r = checked(fstat(from, &st));
    if (r == 0 && S_ISLNK(wanted->st_mode))
        r = read_all(from, PATH_MAX, &target);
    if (r < 0)
        return r;
    if (S_ISREG(wanted->st_mode))
        wanted->st_size = st.st_size;
    else if (target.data)
        wanted->st_size = (off_t)strlen(target.data);
    unlinkat(overlay->work_fd, version->staged, 0);
    AUTO_CLOSE int to = upper_make(overlay->work_fd, version->staged, wanted, target.data);
    if (to < 0 || !S_ISREG(wanted->st_mode))
        return to < 0 ? to : 0;
    r = copy_contents(from, to, st.st_size);
    if (r == 0)
        r = checked(fchmod(to, upper_mode(wanted->st_mode)));
    return r < 0 || !durable ? r : checked(fsync(to));
}

/* One change, so that a kill never leaves the name empty. `shown` is plain, or NULL. */
static int publish(struct overlay *overlay, struct dir_name place, struct node *shown,
                   const struct version *version)
{
    const struct stat *wanted = &version->wanted;
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct attrs attrs = {.overrides = version->step->is_cut_short ? CUT_SHORT : 0};
    int r = shown ? txn_mask_origin(&txn, shown) : 0;

    upper_attr_overrides(overlay, wanted, &attrs);
    uint64_t id = txn_new_node(&txn, wanted->st_mode & S_IFMT, NULL, &attrs);
    txn_name(&txn, place.dir, place.name, id);
    if (r == 0)
        r = txn_prepare(&txn, place.dir, place.name);
    if (r == 0)
        r = txn_complete(&txn, checked(renameat(overlay->work_fd, version->staged,
                                                upper_fd(overlay, place.dir), place.name)));
    if (r < 0)
        return r;
    struct node *node = id_map_find(&overlay->nodes, id);
    node_set_in_upper(overlay, node, true);
    node_set_size(overlay, node, (uint64_t)wanted->st_size);
    if (shown)
        node_detach(overlay, shown);
    observe_name_change(overlay, place.dir, place.name);
    return 0;
}

static int reinstate_file(struct overlay *overlay, struct dir_name place,
                          const struct version *version)
{
    AUTO_REF struct node_ref shown = {.overlay = overlay};
    mode_t mode = version->wanted.st_mode;
    int r = look_up(overlay, place, &shown);

    if (r == 0 && shown.node && (S_ISDIR(shown.node->type) || !mode)) {
        r = take_out(overlay, place, shown.node);
        node_ref_release(&shown);
    }
    if (r < 0 || !mode)
        return r;
    r = node_record(overlay, place.dir);
    if (r == 0)
        r = copy_up_dir(overlay, place.dir);
    return r < 0 ? r : publish(overlay, place, shown.node, version);
}

static bool has_moved_on(struct overlay *overlay, const struct update_step *step)
{
    const struct lower *lower = lower_at(overlay, step->path);
    const struct dentry *entry = dentry_at(overlay, step->path);

    if (lower->mask || !entry)
        return lower->mask;
    if (!S_ISDIR(entry->node->type))
        return true;
    return entry->node->entries.count > 0 && !S_ISDIR(step->version.mode);
}

static int hold_version(struct overlay *overlay, const struct version *version)
{
    const struct update_step *step = version->step;
    AUTO_REF struct node_ref at = {.overlay = overlay};
    struct stat st;

    if (has_moved_on(overlay, step))
        return 0;
    if (version->result < 0)
        return version->result;
    if (!step->version.mode && view_walk(overlay, step->path, &at.node, &st) < 0)
        return 0;
    node_ref_release(&at);
    int r = enter_parent(overlay, step->path, &at);
    if (r < 0)
        return r == -ENOTDIR ? 0 : r;
    if (S_ISDIR(step->version.mode))
        return reinstate_dir(overlay, &at, step);
    return reinstate_file(overlay, (struct dir_name){at.node, path_basename(step->path)}, version);
}

/* One that fails does not stop the others. Returns the first failure. */
int overlay_hold_versions(struct overlay *overlay, const struct update_step *steps, size_t count)
{
    AUTO_FREE struct version *versions = xzalloc((count + 1) * sizeof *versions);
    size_t files = 0;
    size_t due = 0;
    int r = 0;

    for (size_t i = 0; i < count; i++) {
        mode_t mode = steps[i].version.mode;
        if (steps[i].unmerge != UNMERGE_VERSION || has_moved_on(overlay, &steps[i]))
            continue;
        struct version *version = &versions[due++];
        *version = (struct version){.step = &steps[i], .wanted = own_status(overlay, mode)};
        snprintf(version->staged, sizeof version->staged, "reinstated-%zu", i);
        if (mode && !S_ISDIR(mode))
            version->result = stage(overlay, version, ++files <= MAX_SINGLE_SYNCS);
    }
    int synced = files > MAX_SINGLE_SYNCS ? checked(syncfs(overlay->work_fd)) : 0;
    for (size_t i = 0; i < due; i++) {
        int result = synced < 0 ? synced : hold_version(overlay, &versions[i]);
        r = r < 0 ? r : result;
        unlinkat(overlay->work_fd, versions[i].staged, 0);
    }
    return r;
}
