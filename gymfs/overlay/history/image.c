/*
 * An *image* is an overlay that shows a checkpoint. It is built in memory from the checkpoint's
 * entries, and has no upper/: its written files are versions.
 */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/history/history_internal.h"

#include <fcntl.h>
#include <string.h>

void attrs_set_times(struct attrs *attrs, struct timespec time)
{
    attrs->overrides |= OVERRIDE_TIMES;
    attrs->atime = attrs->mtime = attrs->ctime = time;
}

/* A node that the kernel knows is kept, since a program may be working in that directory. */
static struct node *record_child_dir(struct overlay *overlay, struct node *dir, const char *name)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct lower *lower = dir_is_merged(dir) ? lower_get(dir->origin, name) : NULL;
    struct attrs attrs = {0};

    if (lower && (lower->mask || (lower->node && lower->node->id)))
        lower = NULL;
    if (lower && lower->node && S_ISDIR(lower->node->type) && !lower->node->unlinked &&
        node_record(overlay, lower->node) == 0)
        return lower->node;
    if (!lower)
        attrs_set_times(&attrs, file_clock(overlay));
    uint64_t id = txn_new_node(&txn, S_IFDIR, lower, &attrs);
    txn_name(&txn, dir, name, id);
    txn_queue(&txn);
    observe_name_change(overlay, dir, name);
    return id_map_find(&overlay->nodes, id);
}

struct node *record_dir_at(struct overlay *overlay, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    struct node *dir = overlay->root;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        const struct dentry *dentry = dentry_find(dir, name);
        dir = dentry ? dentry->node : record_child_dir(overlay, dir, name);
        if (!S_ISDIR(dir->type))
            return NULL;
    }
    return dir;
}

static void add_entry(struct overlay *image, const struct entry *entry, struct table *by_version)
{
    AUTO_TXN struct txn txn = {.overlay = image};
    AUTO_FREE char *parent = path_dirname(entry->path);
    struct node *dir = entry->mode ? record_dir_at(image, parent) : NULL;
    struct node *node = id_map_find(by_version, entry->version.id);
    struct attrs attrs = entry_attrs(image, entry);

    if (entry->mask.was.mode)
        txn_mask(&txn, lower_at(image, entry->path), &entry->mask);
    if (!dir) {
        txn_queue(&txn);
        return;
    }
    struct lower *origin = entry->origin ? lower_at(image, entry->origin) : NULL;
    uint64_t id = node ? node->id : txn_new_node(&txn, entry->mode & S_IFMT, origin, &attrs);
    txn_name(&txn, dir, path_basename(entry->path), id);
    txn_queue(&txn);
    if (node || !entry->version.id)
        return;
    node = id_map_find(&image->nodes, id);
    node_set_in_upper(image, node, true);
    node_set_size(image, node, entry->version.size);
    id_map_add(by_version, entry->version.id, node);
}

static int open_state(struct session *session, const struct table *state, struct overlay **image)
{
    AUTO_VEC struct entry_vec entries = {0};
    AUTO(id_map_clear) struct table by_version = {0};
    int r = overlay_open(session, OVERLAY_READ_NOTHING, image);

    if (r < 0)
        return r;
    (*image)->image = NEW(struct version_reader, .session = session);
    state_list(state, &entries);
    VEC_EACH (const struct entry *, entry, &entries)
        add_entry(*image, entry, &by_version);
    return 0;
}

int image_open(struct session *session, uint64_t number, struct overlay **image)
{
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO_STATE struct table state = {0};
    int r = history_log_require(session, number, &log);

    if (r < 0)
        return r;
    log_view_at(&log, number, &state);
    return open_state(session, &state, image);
}

bool rewind_is_pending(const struct session *session)
{
    return faccessat(session->dir_fd, HISTORY_DIR "/" HISTORY_PLAN, F_OK, 0) == 0;
}

int image_open_rewound(struct session *session, struct overlay **image)
{
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO_PLAN struct rewind_plan plan = {0};
    AUTO_STATE struct table state = {0};
    int r = plan_read(session->dir_fd, &plan);

    if (r == -ENOENT)
        return overlay_open(session, OVERLAY_READ_STORED, image);
    r = r ?: history_log_read(session->dir_fd, &log);
    if (r < 0)
        return fail_errno(r, "cannot read the history of session %s", session->name);
    log_state_at(&log, CHECKPOINT_NOW, &state);
    r = state_expand_redirects(session, &state);
    if (r < 0)
        return r;
    VEC_EACH (const struct entry *, entry, &plan.entries)
        state_put(&state, entry_copy(entry));
    return open_state(session, &state, image);
}

static bool has_redirect(const struct table *state)
{
    TABLE_EACH (link, state) {
        const struct entry *entry = CONTAINER_OF(link, struct entry, link);
        if (S_ISDIR(entry->mode) && entry->origin && strcmp(entry->origin, entry->path) != 0)
            return true;
    }
    return false;
}

int state_expand_redirects(struct session *session, struct table *state)
{
    AUTO_OVERLAY struct overlay *image = NULL;
    AUTO_OWNED struct strvec paths = {0};

    if (!has_redirect(state))
        return 0;
    int r = open_state(session, state, &image);
    if (r < 0)
        return r;
    r = overlay_expand_redirects(image);
    state_clear(state);
    overlay_list_paths(image, &paths);
    for (size_t i = 0; r == 0 && i < paths.count; i++) {
        struct entry *entry;
        r = entry_capture(image, paths.items[i], &entry);
        if (r == 0)
            state_put(state, entry);
    }
    return r < 0 ? fail_errno(r, "cannot read the history of session %s", session->name) : 0;
}

/* Callers read to the end of a file, and this one may have grown since. */
int image_open_file(struct overlay *image, const struct node *node)
{
    struct written_version version = node_version(node);
    AUTO_CLOSE int fd = version_open(image->image, node->type, &version);
    struct stat st;

    if (fd < 0 || !S_ISREG(node->type))
        return take_fd(&fd);
    if (fstat(fd, &st) < 0)
        return negative_errno();
    if ((uint64_t)st.st_size == version.size)
        return take_fd(&fd);
    AUTO_CLOSE int start = memory_file("", 0);
    int r = start < 0 ? start : copy_contents(fd, start, (off_t)version.size);
    r = r ?: checked((int)lseek(start, 0, SEEK_SET));
    return r < 0 ? r : take_fd(&start);
}

struct stat image_stat_file(const struct overlay *image, const struct node *node)
{
    struct timespec time = node_version(node).mtime;

    return (struct stat){.st_mode = node->type,
                         .st_uid = image->uid,
                         .st_gid = image->gid,
                         .st_size = (off_t)node->size,
                         .st_atim = time,
                         .st_mtim = time,
                         .st_ctim = time};
}

void image_close(struct overlay *image)
{
    AUTO_FREE struct version_reader *reader = TAKE_PTR(image->image);

    if (reader)
        version_reader_clear(reader);
}
