#include "overlay/lower.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "overlay/overlay_internal.h"
#include "overlay/pin/pin.h"
#include "overlay/secrets/secrets.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

struct lower *lower_new(const char *name)
{
    struct lower *lower = xzalloc(sizeof *lower + strlen(name) + 1);

    memcpy(lower->name, name, strlen(name) + 1);
    return lower;
}

struct lower *lower_find(const struct lower *parent, const char *name)
{
    if (!parent)
        return NULL;
    TABLE_MATCHES (link, &parent->children, hash_string(name)) {
        struct lower *child = CONTAINER_OF(link, struct lower, link);
        if (strcmp(child->name, name) == 0)
            return child;
    }
    return NULL;
}

struct lower *lower_get(struct lower *parent, const char *name)
{
    struct lower *child = lower_find(parent, name);

    if (!child) {
        child = lower_new(name);
        child->parent = parent;
        table_add(&parent->children, &child->link, hash_string(name));
    }
    return child;
}

struct lower *lower_find_path(const struct overlay *overlay, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    struct lower *lower = overlay->project;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names)
        lower = lower_find(lower, name);
    return lower;
}

static void close_lower(struct overlay *overlay, struct lower *lower)
{
    fd_cache_drop(&overlay->lower_fds, &lower->fd);
    fd_cache_drop(&overlay->lower_fds, &lower->points_fd);
    if (lower->watch > 0 && overlay->observer)
        overlay->observer->unwatch(overlay->observer_context, lower);
    lower->watch = WATCH_NONE;
    nlink_dir_forget(lower);
}

/* A merge makes an empty mask for each name that it adds, which would make one long hash chain. */
static bool is_indexed(const struct mask *mask)
{
    return mask->was.ino != 0;
}

static void free_mask(struct overlay *overlay, struct lower *lower)
{
    if (!lower->mask)
        return;
    AUTO_FREE struct indexed_mask *indexed = CONTAINER_OF(lower->mask, struct indexed_mask, mask);
    if (is_indexed(&indexed->mask))
        table_remove(&overlay->masks, &indexed->link);
    lower->mask = NULL;
}

void lower_free(struct overlay *overlay, struct lower *lower)
{
    assert(lower->children.count == 0);
    close_lower(overlay, lower);
    if (lower->parent)
        table_remove(&lower->parent->children, &lower->link);
    free_mask(overlay, lower);
    free(lower);
}

void lower_prune(struct overlay *overlay, struct lower *lower)
{
    while (lower && lower->parent && !lower->node && !lower->mask && !lower->id &&
           lower->children.count == 0) {
        struct lower *parent = lower->parent;
        lower_free(overlay, lower);
        lower = parent;
    }
}

void lower_collect(struct lower *top, struct lower_vec *lowers)
{
    size_t next = lowers->count;

    vec_push(lowers, top);
    for (; next < lowers->count; next++) {
        const struct lower *lower = lowers->items[next];
        TABLE_EACH (link, &lower->children)
            vec_push(lowers, CONTAINER_OF(link, struct lower, link));
    }
}

char *lower_path(const struct lower *lower)
{
    AUTO_VEC struct strvec names = {0};

    for (; lower->parent; lower = lower->parent)
        vec_push(&names, xstrdup(lower->name));
    return path_join_reversed(&names);
}

void lower_set_mask(struct overlay *overlay, struct lower *lower, const struct mask *mask)
{
    assert(lower->parent);
    nlink_dir_note(lower->parent, lower->name);
    free_mask(overlay, lower);
    if (!mask)
        return;
    struct indexed_mask *indexed = NEW(struct indexed_mask, .mask = *mask, .lower = lower);
    if (is_indexed(mask))
        table_add(&overlay->masks, &indexed->link, hash_number(mask->was.ino));
    lower->mask = &indexed->mask;
}

void lower_register(struct overlay *overlay, struct lower *lower, uint64_t id)
{
    lower->id = id;
    overlay->last_id = MAX(overlay->last_id, id);
    id_map_add(&overlay->lowers, id, lower);
}

/* If a file or a symlink stands where a directory is needed, the path is not in the project. */
static int as_absence(int r)
{
    return r == -ENOTDIR || r == -ELOOP ? -ENOENT : r;
}

static void watch_dir(struct overlay *overlay, struct lower *lower, int fd)
{
    if (fd >= 0 && lower->watch == WATCH_NONE && overlay->observer)
        overlay->observer->watch(overlay->observer_context, lower, fd);
}

int lower_project_dir_fd(struct overlay *overlay, struct lower *lower)
{
    AUTO_VEC struct lower_vec closed = {0};

    for (; lower->parent && !lower->fd; lower = lower->parent)
        vec_push(&closed, lower);
    int fd = lower->fd ? fd_cache_use(&overlay->lower_fds, lower->fd) : overlay->project_fd;
    watch_dir(overlay, lower, fd);
    while (fd >= 0 && (lower = vec_pop(&closed))) {
        fd = overlay->is_kept ? graft_open_dir(overlay, lower, fd, &lower->graft)
                              : open_beneath(fd, lower->name, O_PATH | O_DIRECTORY, 0);
        watch_dir(overlay, lower, fd_cache_put(&overlay->lower_fds, &lower->fd, fd));
    }
    return as_absence(fd);
}

int lower_dir_fd(struct overlay *overlay, struct lower *lower)
{
    return overlay->pin ? pin_dir_fd(overlay, lower) : lower_project_dir_fd(overlay, lower);
}

void lower_close_tree(struct overlay *overlay, struct lower *top)
{
    AUTO_VEC struct lower_vec lowers = {0};

    lower_collect(top, &lowers);
    VEC_EACH (struct lower *, lower, &lowers)
        close_lower(overlay, lower);
}

static bool is_untouched(const struct lower_vec *lowers)
{
    VEC_EACH (const struct lower *, lower, lowers) {
        if (lower->id || lower->mask ||
            (lower->node && (!node_is_lower_only(lower->node) || lower->node->copying)))
            return false;
    }
    return true;
}

bool lower_follow_rename(struct overlay *overlay, struct lower *old, struct lower *dir,
                         const char *name)
{
    AUTO_VEC struct lower_vec lowers = {0};
    AUTO_VEC struct node_vec nodes = {0};
    AUTO_VEC struct lower_vec origins = {0};
    struct table new_lowers = {0};

    lower_collect(old, &lowers);
    if (!is_untouched(&lowers))
        return false;
    lower_close_tree(overlay, old);
    VEC_EACH (const struct lower *, lower, &lowers) {
        struct lower *parent = id_map_find(&new_lowers, (uintptr_t)lower->parent);
        struct lower *moved = parent ? lower_get(parent, lower->name) : lower_get(dir, name);
        id_map_add(&new_lowers, (uintptr_t)lower, moved);
        if (lower->node) {
            vec_push(&nodes, lower->node);
            vec_push(&origins, moved);
        }
    }
    id_map_clear(&new_lowers);
    VEC_EACH (struct node *, node, &nodes) {
        uint64_t inode_key = node->by_inode_key.hash;
        node_set_origin(overlay, node, origins.items[node_at]);
        node_set_inode_key(overlay, node, inode_key);
    }
    return true;
}

static struct timespec as_timespec(struct statx_timestamp time)
{
    return (struct timespec){time.tv_sec, time.tv_nsec};
}

int lower_stat_at(int dir_fd, const char *name, struct lower_status *status)
{
    struct statx x;

    if (statx(dir_fd, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
              STATX_BASIC_STATS | STATX_BTIME, &x) < 0)
        return negative_errno();
    status->st = (struct stat){
        .st_dev = makedev(x.stx_dev_major, x.stx_dev_minor),
        .st_ino = x.stx_ino,
        .st_mode = x.stx_mode,
        .st_nlink = x.stx_nlink,
        .st_uid = x.stx_uid,
        .st_gid = x.stx_gid,
        .st_rdev = makedev(x.stx_rdev_major, x.stx_rdev_minor),
        .st_size = (off_t)x.stx_size,
        .st_blksize = x.stx_blksize,
        .st_blocks = (blkcnt_t)x.stx_blocks,
        .st_atim = as_timespec(x.stx_atime),
        .st_mtim = as_timespec(x.stx_mtime),
        .st_ctim = as_timespec(x.stx_ctime),
    };
    uint64_t birth = (uint64_t)x.stx_btime.tv_sec << 30 | x.stx_btime.tv_nsec;
    status->inode_key =
        hash_number(hash_number(hash_number(birth) ^ status->st.st_dev) ^ x.stx_ino);
    return 0;
}

int lower_stat_unfiltered(struct overlay *overlay, struct lower *dir, const char *name,
                          struct lower_status *status)
{
    int r = overlay->pin ? pin_stat(overlay, dir, name, status) : NOT_PINNED;

    if (r != NOT_PINNED)
        return r;
    int dir_fd = graft_entry_dir_fd(overlay, dir, name);
    return dir_fd < 0 ? dir_fd : lower_stat_at(dir_fd, name, status);
}

/* A graft has the status of the host's directory, whose times tell when its listing is stale. */
static int stat_graft(struct overlay *overlay, const struct lower *dir, struct lower_status *status)
{
    int parent_fd = lower_dir_fd(overlay, dir->parent);
    struct graft_state state;
    AUTO_CLOSE int fd = parent_fd < 0 ? parent_fd : graft_open_dir(overlay, dir, parent_fd, &state);

    return fd < 0 ? as_absence(fd) : lower_stat_at(fd, "", status);
}

int lower_stat(struct overlay *overlay, struct lower *lower, struct lower_status *status)
{
    int r = lower_stat_unfiltered(overlay, lower->parent ?: lower, lower->name, status);

    if (r == -ENOENT && lower->parent)
        graft_note_absent(overlay, lower);
    if (r == 0 && S_ISDIR(status->st.st_mode) && lower->parent && lower->parent->graft.has_points)
        r = stat_graft(overlay, lower, status);
    return r == 0 && secrets_hide(overlay, lower, status) ? -ENOENT : r;
}

int lower_open_unfiltered(struct overlay *overlay, struct lower *lower)
{
    int fd = -1;
    int r = overlay->pin ? pin_open_file(overlay, lower, &fd) : NOT_PINNED;

    if (r != NOT_PINNED)
        return r ?: fd;
    int dir_fd = graft_entry_dir_fd(overlay, lower->parent, lower->name);
    return dir_fd < 0 ? dir_fd : as_absence(open_noatime(dir_fd, lower->name));
}

int lower_open(struct overlay *overlay, struct lower *lower, struct lower_status *status)
{
    AUTO_CLOSE int fd = lower_open_unfiltered(overlay, lower);

    if (fd < 0)
        return fd;
    int r = pin_holds(overlay, lower)
                ? lower_stat_unfiltered(overlay, lower->parent, lower->name, status)
                : lower_stat_at(fd, "", status);
    if (r < 0)
        return r;
    if (!S_ISREG(status->st.st_mode) || secrets_hide(overlay, lower, status))
        return -ENOENT;
    return secrets_redact(overlay, lower, &status->st, take_fd(&fd));
}

int lower_read_link(struct overlay *overlay, struct lower *lower, char **target)
{
    int r = overlay->pin ? pin_read_link(overlay, lower, target) : NOT_PINNED;

    if (r != NOT_PINNED)
        return r;
    int dir_fd = graft_entry_dir_fd(overlay, lower->parent, lower->name);
    if (dir_fd < 0)
        return dir_fd;
    r = read_link(dir_fd, lower->name, target);
    return r == -EINVAL ? -ENOENT : r;
}

int lower_list(struct overlay *overlay, struct lower *lower, struct strvec *names)
{
    int fd = lower_dir_fd(overlay, lower);
    AUTO_OWNED struct strvec all = {0};

    if (fd < 0)
        return fd;
    int r = list_dir(fd, "", &all);
    if (r == 0 && lower->graft.kind && lower->graft.has_points) {
        r = list_dir(graft_points_fd(overlay, lower), "", &all);
        strvec_sort_unique(&all);
    }
    if (r == 0 && overlay->pin)
        pin_list(overlay, lower, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (!secrets_unlist(overlay, lower, all.items[i]))
            vec_push(names, TAKE_PTR(all.items[i]));
    }
    return r;
}

/* After an I/O error the answer is yes, since a git directory's credentials must be hidden. */
static bool may_have(int dir_fd, const char *name)
{
    unsigned mark = io_error_seq();

    return checked(faccessat(dir_fd, name, F_OK, AT_SYMLINK_NOFOLLOW)) == 0 || io_error_since(mark);
}

bool project_is_git_dir(int project_fd)
{
    return may_have(project_fd, "HEAD") && may_have(project_fd, "objects") &&
           may_have(project_fd, "refs");
}

static bool is_beneath(const struct lower *lower, const char *name)
{
    while ((lower = lower->parent)) {
        if (strcmp(lower->name, name) == 0)
            return true;
    }
    return false;
}

bool lower_is_in_git(const struct overlay *overlay, const struct lower *lower)
{
    return !overlay->is_kept &&
           ((overlay->is_git_dir && lower->parent) || is_beneath(lower, ".git"));
}

bool lower_is_git_dir(struct overlay *overlay, struct lower *dir)
{
    if (overlay->is_kept)
        return false;
    if (!lower_is_in_git(overlay, dir))
        return dir->parent ? strcmp(dir->name, ".git") == 0 : overlay->is_git_dir;
    if (!is_beneath(dir, "modules") && !is_beneath(dir, "worktrees"))
        return false;
    int fd = lower_dir_fd(overlay, dir);
    return fd >= 0 && may_have(fd, "HEAD") && (may_have(fd, "config") || may_have(fd, "commondir"));
}
