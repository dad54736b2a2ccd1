/* What stat() says of a node: the status of its backing file, with the session's overrides. */

#include "lib/hash.h"
#include "overlay/overlay_internal.h"
#include "overlay/pin/pin.h"

#include <fcntl.h>
#include <time.h>

/* Inode numbers stay below 2^53, so that they survive JavaScript. */
#define FRESH_BIT (UINT64_C(1) << 52)
#define GENERATION_STEP (UINT64_C(1) << 48)
#define DEVICE_SHIFT 40

uint64_t fresh_ino(uint64_t id)
{
    return FRESH_BIT | id;
}

bool ino_is_substitute(uint64_t ino)
{
    return ino >= GENERATION_STEP && ino < FRESH_BIT;
}

/* The project's own number wherever possible: git hashes every file whose number has changed. */
static uint64_t shown_ino(const struct overlay *overlay, const struct lower_status *status)
{
    const struct stat *st = &status->st;
    uint64_t ino = st->st_ino + (pin_takes_ino(overlay, status) ? GENERATION_STEP : 0);

    if (st->st_dev != overlay->project_dev)
        ino ^= (hash_number(st->st_dev) % 255 + 1) << DEVICE_SHIFT;
    while (id_map_find(&overlay->kept_inos, ino))
        ino += GENERATION_STEP;
    return ino;
}

/* The cached descriptors and the inode number belonged to a file that is no longer there. */
static void forget_origin_file(struct overlay *overlay, struct node *node)
{
    nlink_file_note_leaving(overlay, node);
    if (S_ISDIR(node->type))
        lower_close_tree(overlay, node->origin);
    else if (node->id)
        fd_cache_drop(&overlay->node_fds, &node->fd);
    if ((node->id || S_ISDIR(node->type)) && !(node_attrs(node).overrides & OVERRIDE_INO))
        node->ino = 0;
}

/* A directory and a metacopy follow their origin when the user replaces the file there. */
int node_check_origin(struct overlay *overlay, struct node *node, int result,
                      const struct lower_status *status)
{
    if (result < 0 && result != -ENOENT)
        return result;
    bool exists = result >= 0 && (status->st.st_mode & S_IFMT) == node->type;
    bool replaced =
        exists && node->by_inode_key.hash && node->by_inode_key.hash != status->inode_key;

    if (!exists || replaced)
        forget_origin_file(overlay, node);
    if (!node->id && (!exists || (replaced && !S_ISDIR(node->type)))) {
        /* The kernel is told at once, because afterwards nothing remembers the node's name. */
        const char *name = "";
        struct node *dir = node_parent(node, &name);
        observe_name_change(overlay, dir, name);
        node_detach(overlay, node);
        return -ESTALE;
    }
    node_set_inode_key(overlay, node, exists ? status->inode_key : NO_FILE);
    return exists ? 0 : -ESTALE;
}

int node_stat_origin(struct overlay *overlay, struct node *node, struct lower_status *status)
{
    int r = lower_stat(overlay, node->origin, status);

    if (r == -ENOENT) {
        AUTO_CLOSE int backup = backup_open(overlay, node, status);
        r = backup < 0 ? backup : 0;
    }
    r = node_check_origin(overlay, node, r, status);
    /* Only a directory's own watch reports that its times move, so stat it again once watched. */
    if (r == 0 && S_ISDIR(node->type) && overlay->observer && node->origin->watch == WATCH_NONE) {
        lower_dir_fd(overlay, node->origin);
        r = node_check_origin(overlay, node, lower_stat(overlay, node->origin, status), status);
    }
    return r;
}

static void apply_attrs(const struct node *node, struct stat *st)
{
    const struct attrs *attrs = node->attrs;

    if (attrs->overrides & OVERRIDE_MODE)
        st->st_mode = node->type | attrs->mode;
    if (attrs->overrides & OVERRIDE_OWNER) {
        st->st_uid = attrs->uid;
        st->st_gid = attrs->gid;
    }
    if (!(attrs->overrides & OVERRIDE_TIMES) || node_is_written(node))
        return;
    bool has_origin = st->st_ino != 0;
    if (!has_origin || same_time(st->st_mtim, attrs->origin_mtime)) {
        st->st_atim = attrs->atime;
        st->st_mtim = attrs->mtime;
        st->st_ctim = is_later(st->st_ctim, attrs->ctime) ? st->st_ctim : attrs->ctime;
    }
}

static nlink_t shown_links(const struct node *node, const struct stat *backing)
{
    if (node->unlinked)
        return 0;
    if (!S_ISDIR(node->type))
        return node->id && (node->in_upper || node_attrs(node).overrides & OVERRIDE_INO)
                   ? node->links
                   : backing->st_nlink;
    return dir_is_merged(node) ? backing->st_nlink : 2 + node->subdirs;
}

static void apply_overrides(struct node *node, struct stat *st)
{
    if (node->attrs)
        apply_attrs(node, st);
    if (!node->ino)
        node->ino = fresh_ino(node->id);
    st->st_nlink = shown_links(node, st);
    st->st_ino = node->ino;
}

void node_stat_from(struct overlay *overlay, struct node *node, const struct lower_status *status,
                    struct stat *st)
{
    if (!node->ino)
        node->ino = shown_ino(overlay, status);
    *st = status->st;
    if (!S_ISDIR(node->type))
        st->st_nlink = nlink_file_count(overlay, status);
    apply_overrides(node, st);
}

static int stat_without_origin(struct overlay *overlay, struct node *node, struct stat *st)
{
    if (S_ISDIR(node->type) && (node->id || node->attrs)) {
        /* The session has made the directory, or the user has removed its origin. */
        *st = (struct stat){
            .st_mode = S_IFDIR | 0755,
            .st_nlink = 2,
            .st_uid = overlay->uid,
            .st_gid = overlay->gid,
            .st_size = 4096,
            .st_blksize = 4096,
            .st_blocks = 8,
        };
        return 0;
    }
    if (!node->in_upper && !(node->unlinked && node->fd))
        return -ESTALE;
    if (overlay->image && node->in_upper) {
        *st = image_stat_file(overlay, node);
        return 0;
    }
    /* A review looks at far more files than it can keep open. */
    if (!overlay->writable && !node->fd && node->names) {
        int dir_fd = upper_fd(overlay, node->names->dir);
        return dir_fd < 0 ? dir_fd
                          : checked(fstatat(dir_fd, node->names->name, st, AT_SYMLINK_NOFOLLOW));
    }
    int fd = upper_fd(overlay, node);
    return fd < 0 ? fd : checked(fstat(fd, st));
}

static int stat_node(struct overlay *overlay, struct node *node, struct stat *st,
                     struct timespec *origin_mtime)
{
    if (node->origin && !node_is_written(node)) {
        struct lower_status status;
        int r = node_stat_origin(overlay, node, &status);
        if (r == 0) {
            node_stat_from(overlay, node, &status, st);
            *origin_mtime = status.st.st_mtim;
        }
        if (r != -ESTALE)
            return r;
    }
    int r = stat_without_origin(overlay, node, st);
    if (r < 0)
        return r;
    apply_overrides(node, st);
    return 0;
}

int node_stat(struct overlay *overlay, struct node *node, struct stat *st)
{
    struct timespec origin_mtime;

    return stat_node(overlay, node, st, &origin_mtime);
}

static int freeze_times(struct overlay *overlay, struct node *node, struct attrs *attrs,
                        struct stat *st)
{
    int r = stat_node(overlay, node, st, &attrs->origin_mtime);

    if (r < 0)
        return r;
    attrs->overrides |= OVERRIDE_TIMES;
    attrs->atime = st->st_atim;
    attrs->mtime = st->st_mtim;
    attrs->ctime = st->st_ctim;
    return 0;
}

int node_freeze_times(struct overlay *overlay, struct node *node, struct attrs *attrs)
{
    struct stat st;

    return freeze_times(overlay, node, attrs, &st);
}

int node_freeze_all(struct overlay *overlay, struct node *node, struct attrs *attrs)
{
    struct stat st;
    int r = freeze_times(overlay, node, attrs, &st);

    if (r < 0)
        return r;
    attrs->overrides |= OVERRIDE_MODE | OVERRIDE_INO;
    attrs->ino = st.st_ino;
    upper_attr_overrides(overlay, &st, attrs);
    return 0;
}

struct timespec file_clock(const struct overlay *overlay)
{
    struct timespec now;
    struct stat st;

    if (futimens(overlay->work_fd, NULL) == 0 && fstat(overlay->work_fd, &st) == 0)
        return st.st_ctim;
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}
