/* The lower side of an overlay, as its pin shows it. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "overlay/node.h"
#include "overlay/pin/pin_internal.h"

#include <fcntl.h>
#include <limits.h>

enum {
    BLOCK_SIZE = 4096
};

/* These stand for the names that a pin has no entry for. */
static struct pin_entry live = {.version.kind = PIN_LIVE};
static struct pin_entry absent = {.version.kind = PIN_ABSENT};

/* The entry for `name` in `dir`, or NULL if that depends on the ignore rules. */
static struct pin_entry *known_entry(const struct pin_entry *dir, const char *name)
{
    enum pin_kind kind = dir->version.kind;
    struct pin_entry *child = pin_child(dir, name);

    if (child && child->version.kind != PIN_ABSENT)
        return child;
    if (kind == PIN_DIR)
        return NULL;
    return kind == PIN_LIVE || kind == PIN_OPEN_DIR ? &live : &absent;
}

/* An ignored directory gets an entry in memory, so that what is in it needs no rules. */
static struct pin_entry *entry_in(struct pin *pin, struct pin_entry *dir, const char *name,
                                  bool is_dir)
{
    struct pin_entry *entry = known_entry(dir, name);

    if (entry)
        return entry;
    AUTO_FREE char *dir_path = pin_entry_path(dir);
    AUTO_FREE char *path = path_join(dir_path, name);
    if (!pin_rules_ignore(pin, path, is_dir))
        return &absent;
    if (!is_dir)
        return &live;
    entry = pin_get(pin, dir, name);
    pin_set(pin, entry, &live.version);
    return entry;
}

/* The entry of a lower path that is used as a directory. Lower paths remember theirs. */
static struct pin_entry *entry_of_dir(struct pin *pin, struct lower *dir)
{
    while (!dir->pinned) {
        struct lower *next = dir;
        while (!next->parent->pinned)
            next = next->parent;
        struct pin_entry *entry = entry_in(pin, next->parent->pinned, next->name, true);
        if (entry == &live || entry == &absent)
            return entry;
        next->pinned = entry;
    }
    return dir->pinned;
}

static int stat_in_project(struct overlay *overlay, struct lower *dir, const char *name,
                           struct stat *st)
{
    int fd = lower_project_dir_fd(overlay, dir);

    return fd < 0 ? fd : checked(fstatat(fd, name, st, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH));
}

/* A name that the project has too is live, even if it is linked. */
static struct pin_entry *find_entry(struct overlay *overlay, struct lower *dir, const char *name)
{
    struct pin_entry *parent = entry_of_dir(overlay->pin, dir);
    struct stat st;

    if (!*name)
        return parent;
    struct pin_entry *entry = known_entry(parent, name);
    if (entry && entry->version.kind != PIN_LINKED)
        return entry;
    int r = stat_in_project(overlay, dir, name, &st);
    if (entry)
        return r == -ENOENT ? entry : &live;
    return r < 0 ? &absent : entry_in(overlay->pin, parent, name, S_ISDIR(st.st_mode));
}

/* NULL unless the pin holds the lower path. */
static const struct pin_entry *held_entry(struct overlay *overlay, struct lower *lower)
{
    if (!overlay->pin || !lower->parent)
        return overlay->pin ? overlay->pin->root : NULL;
    const struct pin_entry *entry =
        pin_child(entry_of_dir(overlay->pin, lower->parent), lower->name);
    if (entry && entry->version.kind == PIN_LINKED)
        entry = find_entry(overlay, lower->parent, lower->name);
    return entry && entry->version.kind >= PIN_LINKED ? entry : NULL;
}

int pin_dir_fd(struct overlay *overlay, struct lower *dir)
{
    enum pin_kind kind = entry_of_dir(overlay->pin, dir)->version.kind;

    if (kind != PIN_LIVE && !pin_kind_is_dir(kind))
        return -ENOENT;
    int fd = lower_project_dir_fd(overlay, dir);
    return kind != PIN_LIVE && (fd == -ENOENT || fd == -EACCES) ? overlay->pin->empty_fd : fd;
}

static uint64_t inode_key_of(const struct pin_version *version)
{
    const struct stat_data *stat = &version->stat;

    return hash_number(hash_number(hash_number(stat->ino) ^ (uint64_t)stat->ctime.tv_sec) ^
                       (uint64_t)stat->ctime.tv_nsec);
}

/* A directory's link count of 1 says that its subdirectories are not counted, as on btrfs. */
static void describe(const struct overlay *overlay, const struct pin_version *version,
                     struct lower_status *status)
{
    const struct stat_data *stat = &version->stat;

    status->st = (struct stat){
        .st_dev = overlay->project_dev,
        .st_ino = stat->ino,
        .st_mode = stat->mode,
        .st_nlink = 1,
        .st_uid = version->uid,
        .st_gid = version->gid,
        .st_size = (off_t)stat->size,
        .st_blksize = BLOCK_SIZE,
        .st_blocks =
            (blkcnt_t)((stat->size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE / S_BLKSIZE),
        .st_atim = stat->mtime,
        .st_mtim = stat->mtime,
        .st_ctim = stat->ctime,
    };
    status->inode_key = inode_key_of(version);
}

/* The project's times tell when live names come and go. */
static void follow_dir(struct overlay *overlay, struct lower *parent, const char *name,
                       struct stat *shown)
{
    struct lower *dir = lower_find(parent, name);
    struct stat st;

    /* Without a watch, nothing else would tell that the directory was replaced. */
    if (dir && (dir->watch == WATCH_FAILED || parent->watch == WATCH_FAILED))
        fd_cache_drop(&overlay->lower_fds, &dir->fd);
    if (stat_in_project(overlay, parent, name, &st) < 0 || !S_ISDIR(st.st_mode))
        return;
    shown->st_mtim = st.st_mtim;
    shown->st_ctim = st.st_ctim;
}

static int open_link(const struct pin *pin, const struct pin_entry *entry)
{
    AUTO_FREE char *path = pin_entry_path(entry);
    AUTO_FREE char *link = pin_link_path(pin, path);

    return checked(open(link, O_RDONLY | O_CLOEXEC));
}

int pin_stat(struct overlay *overlay, struct lower *dir, const char *name,
             struct lower_status *status)
{
    const struct pin_entry *entry = find_entry(overlay, dir, name);
    const struct pin_version *version = &entry->version;

    if (version->kind == PIN_LIVE || version->kind == PIN_ABSENT)
        return version->kind == PIN_LIVE ? NOT_PINNED : -ENOENT;
    if (version->kind == PIN_LINKED) {
        AUTO_CLOSE int fd = open_link(overlay->pin, entry);
        return fd < 0 ? fd : lower_stat_at(fd, "", status);
    }
    describe(overlay, version, status);
    if (pin_kind_is_dir(version->kind)) {
        follow_dir(overlay, dir, name, &status->st);
        return 0;
    }
    const struct lower *file = lower_find(dir, name);
    struct node *node = file ? file->node : NULL;
    if (node && node->fd && !node->in_upper && pin_fd_is_stale(node->fd->fd, version))
        fd_cache_drop(&overlay->node_fds, &node->fd);
    return 0;
}

static int open_entry(struct overlay *overlay, struct lower *lower, mode_t type, int *fd)
{
    const struct pin_entry *entry = find_entry(overlay, lower->parent, lower->name);
    const struct pin_version *version = &entry->version;

    if (version->kind == PIN_LIVE)
        return NOT_PINNED;
    if (version->kind == PIN_LINKED && S_ISREG(type))
        *fd = open_link(overlay->pin, entry);
    else if (same_type(version->stat.mode, type))
        *fd = pin_open_version(overlay->pin, entry, version);
    else
        return -ENOENT;
    return *fd < 0 ? *fd : 0;
}

int pin_open_file(struct overlay *overlay, struct lower *file, int *fd)
{
    return open_entry(overlay, file, S_IFREG, fd);
}

int pin_read_link(struct overlay *overlay, struct lower *link, char **target)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int fd = -1;
    int r = open_entry(overlay, link, S_IFLNK, &fd) ?: read_all(fd, PATH_MAX, &text);

    if (r == 0)
        *target = buf_take(&text);
    return r;
}

void pin_list(struct overlay *overlay, struct lower *dir, struct strvec *names)
{
    const struct pin_entry *parent = entry_of_dir(overlay->pin, dir);

    if (parent->version.kind == PIN_LIVE)
        return;
    AUTO_OWNED struct strvec in_project = *names;
    *names = (struct strvec){0};
    for (size_t i = 0; i < in_project.count; i++) {
        const struct pin_entry *child = pin_child(parent, in_project.items[i]);
        if (!(child && child->version.kind >= PIN_LINKED) &&
            find_entry(overlay, dir, in_project.items[i])->version.kind == PIN_LIVE)
            vec_push(names, TAKE_PTR(in_project.items[i]));
    }
    TABLE_EACH (link, &parent->children) {
        const struct pin_entry *child = CONTAINER_OF(link, struct pin_entry, link);
        if (child->version.kind >= PIN_LINKED)
            vec_push(names, xstrdup(child->name));
    }
}

bool pin_holds(struct overlay *overlay, struct lower *lower)
{
    return held_entry(overlay, lower);
}

bool pin_vouches_for(struct overlay *overlay, struct lower *lower)
{
    const struct pin_entry *entry = held_entry(overlay, lower);

    return entry && entry->version.flags & PIN_NO_SECRET;
}

bool pin_follows_project(struct overlay *overlay, struct lower *dir, const char *name, bool is_dir)
{
    if (!overlay->pin)
        return true;
    struct pin_entry *parent = entry_of_dir(overlay->pin, dir);
    enum pin_kind kind = entry_in(overlay->pin, parent, name, is_dir)->version.kind;
    return kind == PIN_LIVE || kind == PIN_LINKED;
}

bool pin_takes_ino(const struct overlay *overlay, const struct lower_status *status)
{
    struct table_link *link =
        overlay->pin ? table_find(&overlay->pin->by_ino, hash_number(status->st.st_ino)) : NULL;

    return link && inode_key_of(&CONTAINER_OF(link, struct pin_entry, by_ino)->version) !=
                       status->inode_key;
}
