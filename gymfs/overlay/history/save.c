/* Saving a file's version in files/, before the view changes or removes the file. */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "overlay/history/history_internal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

struct saved_file_name saved_version_name(uint64_t version)
{
    struct saved_file_name name;

    snprintf(name.text, sizeof name.text, "%" PRIu64, version);
    return name;
}

struct saved_file_name saved_base_name(uint64_t hash)
{
    struct saved_file_name name;

    snprintf(name.text, sizeof name.text, "base-%016" PRIx64, hash);
    return name;
}

char *saved_base_path(uint64_t hash)
{
    return xasprintf(HISTORY_DIR "/" HISTORY_FILES "/%s", saved_base_name(hash).text);
}

struct written_version node_version(const struct node *node)
{
    bool has_version = node->attrs && node->attrs->overrides & HAS_VERSION && node->in_upper;

    return has_version ? node->attrs->version : (struct written_version){0};
}

bool version_may_be(const struct written_version *version, const struct stat *st)
{
    if (same_time(version->mtime, (struct timespec){0}))
        return (uint64_t)st->st_size >= version->size;
    return (uint64_t)st->st_size == version->size && same_time(st->st_mtim, version->mtime);
}

void node_queue_version(struct overlay *overlay, struct node *node, struct written_version version)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct attrs attrs = node_attrs(node);

    attrs.version = version;
    attrs.overrides = (attrs.overrides & ~(uint32_t)HAS_VERSION) | (version.id ? HAS_VERSION : 0);
    if (node->unlinked) {
        node_set_attrs(overlay, node, &attrs);
        return;
    }
    txn_update(&txn, node, node->origin, &attrs);
    txn_queue(&txn);
}

/* The journal must know before the file changes, or a kill would leave it with a wrong version. */
static void set_version(struct overlay *overlay, struct node *node, struct written_version version)
{
    node_queue_version(overlay, node, version);
    txn_flush(overlay);
}

void versions_in_view(struct overlay *overlay, struct table *nodes)
{
    AUTO_VEC struct node_vec all = {0};

    id_map_list(&overlay->nodes, &all.raw);
    VEC_EACH (struct node *, node, &all) {
        if (node_version(node).id)
            id_map_add(nodes, node_version(node).id, node);
    }
}

void history_before_touch(struct overlay *overlay, struct node *node)
{
    struct written_version version = node_version(node);

    if (!overlay->history)
        return;
    overlay->history->activity++;
    if (version.id && !same_time(version.mtime, (struct timespec){0}))
        set_version(overlay, node, (struct written_version){version.id, version.size, {0}});
    else if (version.id)
        history_note_node(overlay, node);
}

static bool has_any_name(struct overlay *overlay, struct node *node)
{
    struct stat st;

    return fstat(upper_fd(overlay, node), &st) < 0 || st.st_nlink > 0;
}

/* An unlinked file is the saved one itself, and a rewind may even have moved that into the view. */
bool history_before_write(struct overlay *overlay, struct node *node, uint64_t offset)
{
    struct written_version version = node_version(node);

    if (!overlay->history || !version.id || (!node->unlinked && offset >= version.size)) {
        history_before_touch(overlay, node);
        return false;
    }
    if (node->unlinked)
        return has_any_name(overlay, node);
    history_expire_for(overlay, version);
    return node_version(node).id != 0;
}

static bool is_same_file(int a_fd, const char *a, int b_fd, const char *b)
{
    struct stat left;
    struct stat right;

    return fstatat(a_fd, a, &left, AT_SYMLINK_NOFOLLOW) == 0 &&
           fstatat(b_fd, b, &right, AT_SYMLINK_NOFOLLOW) == 0 && is_same_inode(&left, &right);
}

static int link_saved(struct overlay *overlay, struct node *dir, const char *name,
                      const struct node *node)
{
    struct saved_file_name saved = saved_version_name(node_version(node).id);
    int dir_fd = history_make_dirs(overlay) ?: upper_fd(overlay, dir);
    int files_fd = overlay->history->files_fd;

    if (dir_fd < 0)
        return dir_fd;
    int r = checked(linkat(dir_fd, name, files_fd, saved.text, 0));
    if (r == -EEXIST && is_same_file(dir_fd, name, files_fd, saved.text))
        return 0;
    if (r == -EEXIST && unlinkat(files_fd, saved.text, 0) == 0)
        return checked(linkat(dir_fd, name, files_fd, saved.text, 0));
    if (r == 0)
        history_charge(overlay, node->size, 1);
    return r;
}

int history_before_removal(struct overlay *overlay, struct node *dir, const char *name,
                           const struct node *node)
{
    if (!overlay->history || !node_version(node).id || node->links > 1)
        return 0;
    return link_saved(overlay, dir, name, node);
}

void version_save_begin(struct overlay *overlay, struct node *node, off_t max_length,
                        struct version_save *save)
{
    struct written_version version = node_version(node);
    int fd = history_make_dirs(overlay) ?: upper_fd(overlay, node);
    struct stat st;

    *save = (struct version_save){.node = node_ref(node),
                                  .swaps = node->unlinked || (max_length == 0 && node->links == 1),
                                  .version = version.id,
                                  .to = -1,
                                  .work_fd = overlay->work_fd,
                                  .files_fd = overlay->history->files_fd};
    save->length = save->swaps ? MIN((off_t)node->size, max_length) : (off_t)version.size;
    snprintf(save->temp_name, sizeof save->temp_name, "%" PRIu64, ++overlay->last_id);
    save->from = fd < 0 ? fd : checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    save->result = save->from < 0 ? save->from : checked(fstat(save->from, &st));
    if (save->result < 0)
        return;
    save->to = upper_make(overlay->work_fd, save->temp_name, &st, NULL);
    save->result = MIN(save->to, 0);
    /* A removal that failed may have left a second name of the very file. */
    if (!save->swaps)
        unlinkat(save->files_fd, saved_version_name(version.id).text, 0);
}

/* The bytes are about to be overwritten, so a power cut must not take their copy. */
static int publish_copy(const struct version_save *save)
{
    if (fdatasync(save->to) < 0)
        return negative_errno();
    /* If the file was removed meanwhile, it is saved already. */
    if (linkat(save->work_fd, save->temp_name, save->files_fd,
               saved_version_name(save->version).text, 0) < 0)
        return negative_errno();
    return checked(fsync(save->files_fd));
}

void version_save_run(struct version_save *save)
{
    if (save->result == 0)
        save->result =
            copy_xattrs(save->from, save->to) ?: copy_contents(save->from, save->to, save->length);
    if (save->result == 0 && !save->swaps)
        save->result = publish_copy(save);
}

static int swap(struct overlay *overlay, struct version_save *save)
{
    struct node *node = save->node;
    struct dentry *name = node->names;

    if (name) {
        int r = link_saved(overlay, name->dir, name->name, node) ?: txn_flush(overlay);
        int dir_fd = r ?: upper_fd(overlay, name->dir);
        r = dir_fd < 0 ? dir_fd
                       : checked(renameat(save->work_fd, save->temp_name, dir_fd, name->name));
        if (r < 0)
            return r;
        name->is_synced = false;
    }
    fd_cache_put(&overlay->node_fds, &node->fd, take_fd(&save->to));
    if (!name)
        fd_cache_pin(&overlay->node_fds, node->fd);
    node_set_size(overlay, node, (uint64_t)save->length);
    return 0;
}

int version_save_finish(struct overlay *overlay, struct version_save *save)
{
    AUTO_REF struct node_ref file = {overlay, save->node};
    int r = save->result == 0 && save->swaps ? swap(overlay, save) : save->result;

    unlinkat(save->work_fd, save->temp_name, 0);
    close_fd(&save->from);
    close_fd(&save->to);
    if (r == 0 && !save->swaps)
        history_charge(overlay, (uint64_t)save->length, 1);
    /* It was removed during the copy, so the write has to start over. */
    if (file.node->unlinked && !save->swaps)
        return 0;
    if (r < 0 && save->swaps)
        unlinkat(save->files_fd, saved_version_name(save->version).text, 0);
    if (r < 0 && file.node->unlinked && has_any_name(overlay, file.node))
        return r;
    set_version(overlay, file.node, (struct written_version){0});
    return 0;
}

int version_copy(struct overlay *overlay, int from, const struct entry *entry)
{
    static const char temp_name[] = "version";
    const struct timespec times[] = {entry->version.mtime, entry->version.mtime};
    AUTO_FREE char *target = NULL;
    struct stat st = {0};
    int r = history_make_dirs(overlay) ?: checked(fstat(from, &st));

    if (r == 0 && S_ISLNK(st.st_mode))
        r = read_link(from, "", &target);
    if (r < 0)
        return r;
    unlinkat(overlay->work_fd, temp_name, 0);
    AUTO_CLOSE int to = upper_make(overlay->work_fd, temp_name, &st, target);
    if (to < 0)
        return to;
    if (S_ISREG(st.st_mode))
        r = copy_xattrs(from, to) ?: copy_contents(from, to, (off_t)entry->version.size);
    r = r ?: checked(utimensat(to, "", times, AT_EMPTY_PATH));
    r = r
            ?: checked(renameat(overlay->work_fd, temp_name, overlay->history->files_fd,
                                saved_version_name(entry->version.id).text));
    if (r < 0)
        unlinkat(overlay->work_fd, temp_name, 0);
    else
        history_charge(overlay, entry->version.size, 1);
    return r;
}

/* A crash came between saving a version and the step for which it was saved, or before its record.
 */
static void reconcile_twice_found(struct overlay *overlay, struct node *node, const char *name)
{
    int files_fd = overlay->history->files_fd;
    struct stat saved;
    struct stat live;

    if (fstatat(files_fd, name, &saved, AT_SYMLINK_NOFOLLOW) < 0 ||
        fstat(upper_fd(overlay, node), &live) < 0)
        return;
    if (is_same_inode(&saved, &live) || (uint64_t)saved.st_size < node_version(node).size)
        unlinkat(files_fd, name, 0);
    else
        node_queue_version(overlay, node, (struct written_version){0});
}

/*
 * A power cut has kept the file, and lost the record of its version. It may also have lost the time
 * that a rewind gave the file, but only that rewind can then have put one there.
 */
static void adopt(struct overlay *overlay, const struct entry *known, bool is_planned)
{
    const struct dentry *dentry = dentry_at(overlay, known->path);
    AUTO_ENTRY struct entry *now = NULL;

    if (!dentry || !node_is_written(dentry->node) || node_version(dentry->node).id ||
        entry_capture(overlay, known->path, &now) < 0)
        return;
    now->version.id = known->version.id;
    if (same_type(now->mode, known->mode) && now->version.size == known->version.size &&
        (is_planned || same_time(now->version.mtime, known->version.mtime)))
        node_queue_version(overlay, dentry->node, now->version);
}

int versions_reconcile(struct overlay *overlay, const struct entry_vec *planned)
{
    struct history *history = overlay->history;
    AUTO_VEC struct entry_vec known = {0};
    AUTO(id_map_clear) struct table in_view = {0};
    AUTO_VEC struct node_vec nodes = {0};
    AUTO_OWNED struct strvec saved = {0};
    int r = history->files_fd < 0 ? 0 : list_dir(history->files_fd, "", &saved);

    if (r < 0)
        return r;
    id_map_list(&overlay->nodes, &nodes.raw);
    VEC_EACH (struct node *, node, &nodes) {
        history->last_version = MAX(history->last_version, node_attrs(node).version.id);
        if (node_attrs(node).overrides & HAS_VERSION && !node->in_upper)
            node_queue_version(overlay, node, (struct written_version){0});
    }
    versions_in_view(overlay, &in_view);
    strvec_sort(&saved);
    VEC_EACH (const char *, name, &saved) {
        uint64_t version = strtoull(name, NULL, 10);
        struct node *node = id_map_find(&in_view, version);
        history->last_version = MAX(history->last_version, version);
        if (node)
            reconcile_twice_found(overlay, node, name);
    }
    state_list(&history->state, &known);
    size_t logged = known.count;
    VEC_EACH (struct entry *, entry, planned)
        vec_push(&known, entry);
    VEC_EACH (const struct entry *, entry, &known) {
        uint64_t version = entry->version.id;
        history->last_version = MAX(history->last_version, version);
        if (version && !id_map_find(&in_view, version) &&
            !strvec_has(&saved, saved_version_name(version).text))
            adopt(overlay, entry, entry_at >= logged);
    }
    return 0;
}
