#include "overlay/view.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/backups.h"
#include "overlay/prune.h"
#include "overlay/sqlite_files.h"
#include "overlay/stat.h"
#include "overlay/upper.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

/* Gives the caller a reference. -ESTALE if the node turns out to have left the view. */
static int take_known(struct layer *layer, struct node *node, struct node **found, struct stat *st)
{
    AUTO_REF struct node_ref ref = {layer, node_ref(node)};
    int r = node_stat(layer, node, st);

    if (node->gone)
        return -ESTALE;
    if (r == 0)
        *found = TAKE_PTR(ref.node);
    return r;
}

static int take_new(struct layer *layer, struct source *source, struct node **found,
                    struct stat *st)
{
    struct sighting seen;
    int r = source_look(layer, source, &seen);

    if (r < 0) {
        source_prune(layer, source);
        return r;
    }
    struct node *node = node_new(seen.st.st_mode & S_IFMT);
    node_set_origin(layer, node, source);
    node_set_fingerprint(layer, node, seen.fingerprint);
    if (S_ISDIR(node->type)) {
        /* Watching it now spares node_stat() a look that it would have to repeat. */
        if (layer->observer)
            source_dir_fd(layer, source);
        return take_known(layer, node, found, st);
    }
    node_stat_from(layer, node, &seen, st);
    *found = node_ref(node);
    return 0;
}

static int lookup_in_origin(struct layer *layer, struct node *dir, const char *name,
                            struct node **found, struct stat *st)
{
    const struct source *source = source_find(dir->origin, name);
    struct node *known = source ? source->node : NULL;

    if (!dir_falls_through(dir) || (source && source->cover) || (known && known->id) ||
        side_file_is_superseded(layer, dir, name))
        return -ENOENT;
    if (known && known->gone) {
        node_detach(layer, known);
    } else if (known) {
        int r = take_known(layer, known, found, st);
        if (r != -ESTALE)
            return r;
    }
    return take_new(layer, source_get(dir->origin, name), found, st);
}

int view_lookup(struct layer *layer, struct node *dir, const char *name, struct node **node,
                struct stat *st)
{
    if (strlen(name) > NAME_MAX)
        return -ENAMETOOLONG;
    struct entry *entry = entry_find(dir, name);
    int r = entry && !drop_if_abandoned(layer, entry)
                ? take_known(layer, entry->node, node, st)
                : lookup_in_origin(layer, dir, name, node, st);
    return r == -ESTALE ? -ENOENT : r;
}

int view_walk(struct layer *layer, const char *path, struct node **node, struct stat *st)
{
    AUTO_STRINGS struct vec names = {0};
    AUTO_REF struct node_ref at = {layer, node_ref(layer->root)};

    path_split(path, &names);
    int r = names.count == 0 ? node_stat(layer, at.node, st) : 0;
    for (size_t i = 0; r == 0 && i < names.count; i++) {
        AUTO_REF struct node_ref dir = {layer, TAKE_PTR(at.node)};
        if (strcmp(names.items[i], ".") == 0 || strcmp(names.items[i], "..") == 0)
            return -EINVAL;
        if (!S_ISDIR(dir.node->type))
            return -ENOTDIR;
        r = view_lookup(layer, dir.node, names.items[i], &at.node, st);
    }
    if (r == 0)
        *node = TAKE_PTR(at.node);
    return r;
}

int view_list(struct layer *layer, struct node *dir, struct vec *names)
{
    AUTO_STRINGS struct vec in_origin = {0};
    int r = dir_falls_through(dir) ? source_list(layer, dir->origin, &in_origin) : 0;

    if (r < 0 && r != -ENOENT)
        return r;
    for (size_t i = 0; i < in_origin.count; i++) {
        const struct source *source = source_find(dir->origin, in_origin.items[i]);
        if (!(source && source->cover) && !entry_find(dir, in_origin.items[i]))
            vec_push(names, TAKE_PTR(in_origin.items[i]));
    }
    TABLE_EACH (link, &dir->entries)
        vec_push(names, xstrdup(CONTAINER_OF(link, struct entry, link)->name));
    return 0;
}

int view_require_empty(struct layer *layer, struct node *dir)
{
    AUTO_STRINGS struct vec names = {0};
    int r = view_list(layer, dir, &names);

    if (r < 0)
        return r;
    VEC_EACH (const char *, name, &names) {
        AUTO_REF struct node_ref child = {.layer = layer};
        struct stat st;
        r = view_lookup(layer, dir, name, &child.node, &st);
        if (r != -ENOENT)
            return r < 0 ? r : -ENOTEMPTY;
    }
    return 0;
}

static int open_origin(struct layer *layer, struct node *node, struct sighting *seen)
{
    if (!node->origin)
        return -ESTALE;
    AUTO_CLOSE int fd = source_open(layer, node->origin, seen);
    if (fd == -ENOENT)
        fd = backup_open(layer, node, seen);
    int r = node_check_origin(layer, node, fd, seen);
    return r < 0 ? r : fd_cache_put(&layer->node_fds, &node->fd, take_fd(&fd));
}

int view_file_fd(struct layer *layer, struct node *node)
{
    struct sighting seen;

    return node->fd || node->in_upper ? upper_fd(layer, node) : open_origin(layer, node, &seen);
}

int view_stat_for_reading(struct layer *layer, struct node *node, struct stat *st)
{
    struct sighting seen;
    int r = node->fd ? node_look_at_origin(layer, node, &seen) : open_origin(layer, node, &seen);

    if (r >= 0)
        *st = seen.st;
    return MIN(r, 0);
}

int view_read_link(struct layer *layer, struct node *node, char **target)
{
    if (node->in_upper) {
        int fd = upper_fd(layer, node);
        return fd < 0 ? fd : read_link(fd, "", target);
    }
    int r = node->origin ? source_read_link(layer, node->origin, target) : -ENOENT;
    return r == -ENOENT ? -ESTALE : r;
}

bool view_is_large(const struct layer *layer, const struct node *dir, const char *name)
{
    AUTO_FREE char *path = node_path(dir, name);

    return patterns_match(&layer->large, path, false);
}
