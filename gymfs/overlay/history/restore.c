/*
 * Makes a view as a list of entries says, one transaction at a time. Each step first looks at what
 * the view has, so all can be repeated after a kill.
 */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/history/history_internal.h"
#include "overlay/update/passes.h"

#include <fcntl.h>
#include <stdio.h>

struct restorer {
    struct overlay *overlay;
    struct table in_view; /* see versions_in_view() */
};

static void restorer_clear(struct restorer *restorer)
{
    id_map_clear(&restorer->in_view);
}

/* Whether the entry stands for the project's own directory. */
static bool is_project_dir(struct overlay *overlay, const struct entry *entry)
{
    return !entry->mode && !entry->mask.was.mode &&
           lower_dir_fd(overlay, lower_at(overlay, entry->path)) >= 0;
}

/* The kernel keeps a directory's listing and times until it is told. */
static void note_names_changed(struct overlay *overlay, struct node *dir, const char *name)
{
    observe_name_change(overlay, dir, name);
    if (dir && !dir->unlinked && dir_begin_change(overlay, dir) == 0)
        dir_end_change(overlay, dir);
    if (dir)
        observe_node_change(overlay, dir);
}

/*
 * Sets `other` to the dentry that must make way for the entry, or to NULL. A directory that is to
 * be one again stays, since a program may be working in it.
 */
static int find_other(struct overlay *overlay, const struct entry *entry, struct dentry **other)
{
    struct dentry *dentry = dentry_at(overlay, entry->path);
    AUTO_ENTRY struct entry *present = NULL;

    *other = NULL;
    if (!dentry)
        return 0;
    const struct node *node = dentry->node;
    if (S_ISDIR(node->type) &&
        (S_ISDIR(entry->mode) || node->dentries.count > 0 || is_project_dir(overlay, entry)))
        return 0;
    int r = entry_capture(overlay, entry->path, &present);
    if (r == 0 && !entry_same_dentry(present, entry))
        *other = dentry;
    return r;
}

/*
 * An ordinary removal goes on if this fails, but a rewind has promised a way back. Returns 1 if the
 * version has only now got its name in files/.
 */
static int save_other(struct overlay *overlay, const struct dentry *other)
{
    uint64_t version = other && other->node->links == 1 ? node_version(other->node).id : 0;

    if (!version)
        return 0;
    bool was_saved = faccessat(overlay->history->files_fd, saved_version_name(version).text, F_OK,
                               AT_SYMLINK_NOFOLLOW) == 0;
    return history_before_removal(overlay, other->dir, other->name, other->node) ?: !was_saved;
}

/* A power cut could keep a file's removal, and lose the name that it got just before. */
static int save_others(struct overlay *overlay, const struct entry_vec *entries)
{
    bool has_saved = false;

    VEC_EACH (const struct entry *, entry, entries) {
        struct dentry *other;
        int r = find_other(overlay, entry, &other) ?: save_other(overlay, other);
        if (r < 0)
            return r;
        has_saved |= r;
    }
    return has_saved ? checked(fsync(overlay->history->files_fd)) : 0;
}

static int drop_if_other(struct restorer *restorer, const struct entry *entry)
{
    struct overlay *overlay = restorer->overlay;
    struct dentry *dentry;
    int r = find_other(overlay, entry, &dentry) ?: save_other(overlay, dentry);

    /* It had other names, which have just gone. */
    if (r > 0)
        r = checked(fsync(overlay->history->files_fd));
    if (r < 0 || !dentry)
        return r;
    struct node *dir = dentry->dir;
    struct node *node = dentry->node;
    uint64_t version = node_version(node).id;
    if (node->links == 1 && id_map_find(&restorer->in_view, version) == node)
        id_map_remove(&restorer->in_view, version, node);
    r = dentry_drop(overlay, dentry, NULL, NULL);
    note_names_changed(overlay, dir, path_basename(entry->path));
    return r;
}

static int restore_mask(struct overlay *overlay, const struct entry *entry)
{
    struct entry present = {.mask = lower_mask(lower_find_path(overlay, entry->path))};
    struct mask mask = entry->mask;

    if (entry_same_mask(&present, entry))
        return 0;
    struct lower *lower = lower_at(overlay, entry->path);
    mask.has_base = false;
    mask.base_hash = 0;
    int r = mask_store(overlay, lower, mask.was.mode ? &mask : NULL, RESERVE_FOR_DELETING);
    if (r < 0)
        return r;
    merge_base_drop(overlay, lower, &present.mask);
    if (entry->mask.has_base) {
        AUTO_FREE char *base = saved_base_path(entry->mask.base_hash);
        merge_base_keep_file(overlay, lower, base);
    }
    return 0;
}

/* The kernel may know the project's names in it, or that they were missing. */
static void note_project_names(struct overlay *overlay, struct node *dir, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    struct lower *lower = overlay->observer ? lower_find_path(overlay, path) : NULL;

    if (lower)
        lower_list(overlay, lower, &names);
    VEC_EACH (const char *, name, &names) {
        if (!dentry_find(dir, name))
            observe_name_change(overlay, dir, name);
    }
}

static int restore_dir(struct overlay *overlay, const struct entry *entry, bool has_origin)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    struct node *dir = record_dir_at(overlay, entry->path);

    if (!dir)
        return 0;
    bool was_merged = dir_is_merged(dir);
    struct lower *origin = has_origin ? lower_at(overlay, entry->path) : NULL;
    struct attrs old = node_attrs(dir);
    struct attrs attrs = entry_attrs(overlay, entry);
    int r = origin && origin->node != dir ? lower_clear_origin(overlay, origin) : 0;
    if (r < 0)
        return r;
    attrs.overrides |= old.overrides & (OVERRIDE_INO | OVERRIDE_XATTRS);
    attrs.ino = old.ino;
    if (!origin)
        attrs_set_times(&attrs, file_clock(overlay));
    txn_update(&txn, dir, origin, &attrs);
    r = txn_commit(&txn) ?: restore_mask(overlay, entry);
    if (was_merged != dir_is_merged(dir))
        note_project_names(overlay, dir, entry->path);
    observe_node_change(overlay, dir);
    return r;
}

static int move_in(struct restorer *restorer, struct txn *txn, struct view_name at,
                   const struct entry *entry)
{
    struct overlay *overlay = restorer->overlay;
    struct saved_file_name saved = saved_version_name(entry->version.id);
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, entry->version.mtime};
    int files_fd = overlay->history->files_fd;
    struct stat st;

    if ((!S_ISLNK(entry->mode) && fchmodat(files_fd, saved.text, upper_mode(entry->mode), 0) < 0) ||
        utimensat(files_fd, saved.text, times, AT_SYMLINK_NOFOLLOW) < 0 ||
        fstatat(files_fd, saved.text, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return negative_errno();
    struct lower *origin = entry->origin ? lower_at(overlay, entry->origin) : NULL;
    struct attrs attrs = entry_attrs(overlay, entry);
    attrs.version.mtime = st.st_mtim;
    uint64_t id = txn_new_node(txn, entry->mode & S_IFMT, origin, &attrs);
    txn_name(txn, at.dir, at.name, id);
    int r = txn_prepare(txn, at.dir, at.name);
    if (r < 0)
        return r;
    r = txn_complete(txn,
                     checked(renameat(files_fd, saved.text, upper_fd(overlay, at.dir), at.name)));
    if (r < 0)
        return r;
    struct node *node = id_map_find(&overlay->nodes, id);
    node_set_in_upper(overlay, node, true);
    node_set_size(overlay, node, entry->version.size);
    id_map_add(&restorer->in_view, entry->version.id, node);
    history_charge(overlay, entry->version.size, -1);
    return 0;
}

static int add_file(struct restorer *restorer, struct view_name at, const struct entry *entry)
{
    struct overlay *overlay = restorer->overlay;
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    struct node *other_name = id_map_find(&restorer->in_view, entry->version.id);
    struct lower *origin = entry->origin && !other_name ? lower_at(overlay, entry->origin) : NULL;
    int r = origin ? lower_clear_origin(overlay, origin) : 0;

    if (r == 0 && entry->version.id)
        r = copy_up_dir(overlay, at.dir);
    if (r < 0)
        return r;
    if (other_name) {
        r = link_add(overlay, other_name, at);
        observe_node_change(overlay, other_name);
        return r;
    }
    if (entry->version.id)
        return move_in(restorer, &txn, at, entry);
    struct attrs attrs = entry_attrs(overlay, entry);
    txn_name(&txn, at.dir, at.name, txn_new_node(&txn, entry->mode & S_IFMT, origin, &attrs));
    return txn_commit(&txn);
}

/* For a file whose bytes are the project's. */
static int set_time(struct overlay *overlay, const struct entry *entry)
{
    AUTO_REF struct node_ref file = {.overlay = overlay};
    struct attr_change change = attr_change_of_nothing();
    struct stat st;

    change.times[1] = entry->version.mtime;
    if (view_walk(overlay, entry->path, &file.node, &st) < 0 || !S_ISREG(st.st_mode))
        return 0;
    int r = view_set_attrs(overlay, file.node, &change);
    observe_node_change(overlay, file.node);
    return r == -ESTALE ? 0 : r;
}

/* Takes the project's file out of the view, or lets it in again. */
static int restore_lower_file(struct overlay *overlay, const struct entry *entry)
{
    struct lower *lower = lower_find_path(overlay, entry->path);
    bool is_shown = !entry->mode && !entry->mask.was.mode;
    bool was_masked = lower && lower->mask;
    int r = 0;

    if (lower && (is_shown ? was_masked : lower->node && !lower->node->id)) {
        lower_assign_id(overlay, lower);
        r = lower_clear_origin(overlay, lower);
    }
    r = r ?: restore_mask(overlay, entry);
    lower = lower_find_path(overlay, entry->path);
    if (lower && was_masked != (lower->mask != NULL))
        note_names_changed(overlay, lower->parent->node, lower->name);
    return r;
}

static int restore_entry(struct restorer *restorer, const struct entry *entry)
{
    struct overlay *overlay = restorer->overlay;
    const struct dentry *dentry = dentry_at(overlay, entry->path);
    bool has_dir = dentry && S_ISDIR(dentry->node->type);
    AUTO_FREE char *parent = path_dirname(entry->path);

    if (S_ISDIR(entry->mode))
        return restore_dir(overlay, entry, entry->origin != NULL);
    /* Unless it is the project's, it stays for the sake of files that are not being rewound. */
    if (has_dir)
        return is_project_dir(overlay, entry) ? restore_dir(overlay, entry, true) : 0;
    int r = restore_lower_file(overlay, entry);
    struct node *dir = r == 0 && entry->mode && !dentry ? record_dir_at(overlay, parent) : NULL;
    if (dir) {
        r = add_file(restorer, (struct view_name){dir, path_basename(entry->path)}, entry);
        note_names_changed(overlay, dir, path_basename(entry->path));
    }
    return r == 0 && !entry->version.id && entry->version.mtime.tv_sec ? set_time(overlay, entry)
                                                                       : r;
}

int entries_restore(struct overlay *overlay, const struct entry_vec *entries)
{
    AUTO(restorer_clear) struct restorer restorer = {.overlay = overlay};
    int r = overlay_expand_redirects(overlay) ?: save_others(overlay, entries);

    versions_in_view(overlay, &restorer.in_view);
    for (size_t i = entries->count; r == 0 && i-- > 0;)
        r = drop_if_other(&restorer, entries->items[i]);
    for (size_t i = 0; r == 0 && i < entries->count; i++)
        r = restore_entry(&restorer, entries->items[i]);
    return r ?: txn_flush(overlay);
}
