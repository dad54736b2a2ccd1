#include "overlay/lower.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/id_map.h"
#include "lib/path.h"
#include "overlay/nlink_dir.h"
#include "overlay/secrets/secrets.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

static struct source *new_source(const char *name)
{
    struct source *source = xzalloc(sizeof *source + strlen(name) + 1);

    memcpy(source->name, name, strlen(name) + 1);
    return source;
}

struct source *source_new_root(void)
{
    return new_source("");
}

struct source *source_find(const struct source *parent, const char *name)
{
    if (!parent)
        return NULL;
    TABLE_MATCHES (link, &parent->children, hash_string(name)) {
        struct source *child = CONTAINER_OF(link, struct source, link);
        if (strcmp(child->name, name) == 0)
            return child;
    }
    return NULL;
}

struct source *source_get(struct source *parent, const char *name)
{
    struct source *child = source_find(parent, name);

    if (!child) {
        child = new_source(name);
        child->parent = parent;
        table_add(&parent->children, &child->link, hash_string(name));
    }
    return child;
}

struct source *source_find_path(const struct layer *layer, const char *path)
{
    AUTO_STRINGS struct vec names = {0};
    struct source *source = layer->project;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names)
        source = source_find(source, name);
    return source;
}

static void close_source(struct layer *layer, struct source *source)
{
    fd_cache_drop(&layer->source_fds, &source->fd);
    if (source->watch > 0 && layer->observer)
        layer->observer->unwatch(layer->observer_context, source);
    source->watch = WATCH_NONE;
    subdirs_forget(source);
}

/* A merge makes an empty cover for each name that it adds, and those would be one long chain. */
static bool is_listed(const struct cover *cover)
{
    return cover->was.ino != 0;
}

static void free_cover(struct layer *layer, struct source *source)
{
    if (!source->cover)
        return;
    AUTO_FREE struct listed_cover *listed = CONTAINER_OF(source->cover, struct listed_cover, cover);
    if (is_listed(&listed->cover))
        table_remove(&layer->covers, &listed->link);
    source->cover = NULL;
}

void source_free(struct layer *layer, struct source *source)
{
    close_source(layer, source);
    if (source->parent)
        table_remove(&source->parent->children, &source->link);
    free_cover(layer, source);
    free(source);
}

void source_prune(struct layer *layer, struct source *source)
{
    while (source && source->parent && !source->node && !source->cover && !source->id &&
           source->children.count == 0) {
        struct source *parent = source->parent;
        source_free(layer, source);
        source = parent;
    }
}

void source_collect(struct source *top, struct vec *sources)
{
    size_t next = sources->count;

    vec_push(sources, top);
    for (; next < sources->count; next++) {
        const struct source *source = sources->items[next];
        TABLE_EACH (link, &source->children)
            vec_push(sources, CONTAINER_OF(link, struct source, link));
    }
}

char *source_path(const struct source *source)
{
    AUTO_VEC struct vec names = {0};

    for (; source->parent; source = source->parent)
        vec_push(&names, xstrdup(source->name));
    return path_from_leaf(&names);
}

void source_set_cover(struct layer *layer, struct source *source, const struct cover *cover)
{
    subdirs_note(source->parent, source->name);
    free_cover(layer, source);
    if (!cover)
        return;
    struct listed_cover *listed = xzalloc(sizeof *listed);
    *listed = (struct listed_cover){.cover = *cover, .source = source};
    if (is_listed(cover))
        table_add(&layer->covers, &listed->link, hash_number(cover->was.ino));
    source->cover = &listed->cover;
}

void source_register(struct layer *layer, struct source *source, uint64_t id)
{
    source->id = id;
    layer->last_id = MAX(layer->last_id, id);
    registry_add(&layer->sources, id, source);
}

/* Whatever stands in the way, a file or a symlink, the path is not in the project. */
static int as_absence(int r)
{
    return r == -ENOTDIR || r == -ELOOP ? -ENOENT : r;
}

static int watched(struct layer *layer, struct source *source, int fd)
{
    if (fd >= 0 && source->watch == WATCH_NONE && layer->observer)
        layer->observer->watch(layer->observer_context, source, fd);
    return fd;
}

int source_dir_fd(struct layer *layer, struct source *source)
{
    AUTO_VEC struct vec closed = {0};

    for (; source->parent && !source->fd; source = source->parent)
        vec_push(&closed, source);
    int fd = source->fd ? fd_cache_use(&layer->source_fds, source->fd) : layer->project_fd;
    watched(layer, source, fd);
    while (fd >= 0 && (source = vec_pop(&closed))) {
        fd = open_beneath(fd, source->name, O_PATH | O_DIRECTORY, 0);
        watched(layer, source, fd_cache_put(&layer->source_fds, &source->fd, fd));
    }
    return as_absence(fd);
}

void source_close_tree(struct layer *layer, struct source *top)
{
    AUTO_VEC struct vec sources = {0};

    source_collect(top, &sources);
    VEC_EACH (struct source *, source, &sources)
        close_source(layer, source);
}

static struct timespec as_timespec(struct statx_timestamp time)
{
    return (struct timespec){time.tv_sec, time.tv_nsec};
}

static int look_at(int dir_fd, const char *name, struct sighting *seen)
{
    struct statx x;

    if (statx(dir_fd, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
              STATX_BASIC_STATS | STATX_BTIME, &x) < 0)
        return negative_errno();
    seen->st = (struct stat){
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
    seen->fingerprint = hash_number(hash_number(hash_number(birth) ^ seen->st.st_dev) ^ x.stx_ino);
    return 0;
}

int source_look_inside(struct layer *layer, struct source *dir, const char *name,
                       struct sighting *seen)
{
    int dir_fd = source_dir_fd(layer, dir);

    return dir_fd < 0 ? dir_fd : look_at(dir_fd, name, seen);
}

int source_look(struct layer *layer, struct source *source, struct sighting *seen)
{
    int r = source_look_inside(layer, source->parent ? source->parent : source, source->name, seen);

    return r == 0 && secrets_hide(layer, source, seen) ? -ENOENT : r;
}

int source_open(struct layer *layer, struct source *source, struct sighting *seen)
{
    int dir_fd = source_dir_fd(layer, source->parent);

    if (dir_fd < 0)
        return dir_fd;
    AUTO_CLOSE int fd = open_unnoticed(dir_fd, source->name);
    int r = fd < 0 ? as_absence(fd) : look_at(fd, "", seen);
    if (r < 0)
        return r;
    if (!S_ISREG(seen->st.st_mode) || secrets_hide(layer, source, seen))
        return -ENOENT;
    return secrets_censor(layer, source, &seen->st, take_fd(&fd));
}

int source_read_link(struct layer *layer, struct source *source, char **target)
{
    int dir_fd = source_dir_fd(layer, source->parent);
    int r = dir_fd < 0 ? dir_fd : read_link(dir_fd, source->name, target);

    return r == -EINVAL ? -ENOENT : r;
}

int source_list(struct layer *layer, struct source *source, struct vec *names)
{
    int fd = source_dir_fd(layer, source);
    AUTO_STRINGS struct vec all = {0};
    int r = fd < 0 ? fd : list_dir(fd, "", &all);

    for (size_t i = 0; i < all.count; i++) {
        if (!secrets_unlist(layer, source, all.items[i]))
            vec_push(names, TAKE_PTR(all.items[i]));
    }
    return r;
}
