/* Reading the view: lookups, listings, contents and symlinks. */
#include "overlay/view.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/overlay_internal.h"
#include "session/session_dir.h"

#include <assert.h>
#include <limits.h>
#include <string.h>

/* Gives the caller a reference. -ESTALE if the node turns out to have left the view. */
static int lookup_known(struct overlay *overlay, struct node *node, struct node **found,
                        struct stat *st)
{
    AUTO_REF struct node_ref ref = {overlay, node_ref(node)};
    int r = node_stat(overlay, node, st);

    if (node->unlinked)
        return -ESTALE;
    if (r == 0)
        *found = TAKE_PTR(ref.node);
    return r;
}

static int lookup_new(struct overlay *overlay, struct lower *lower, struct node **found,
                      struct stat *st)
{
    struct lower_status status;
    int r = lower_stat(overlay, lower, &status);

    if (r < 0) {
        lower_prune(overlay, lower);
        return r;
    }
    struct node *node = node_new(status.st.st_mode & S_IFMT);
    node_set_origin(overlay, node, lower);
    node_set_inode_key(overlay, node, status.inode_key);
    if (S_ISDIR(node->type)) {
        /* If it were not watched yet, node_stat() would have to stat it twice. */
        if (overlay->observer)
            lower_dir_fd(overlay, lower);
        return lookup_known(overlay, node, found, st);
    }
    node_stat_from(overlay, node, &status, st);
    *found = node_ref(node);
    return 0;
}

static int lookup_in_origin(struct overlay *overlay, struct node *dir, const char *name,
                            struct node **found, struct stat *st)
{
    const struct lower *lower = lower_find(dir->origin, name);
    struct node *known = lower ? lower->node : NULL;

    if (!dir_is_merged(dir) || (lower && lower->mask) || (known && known->id) ||
        side_file_is_superseded(overlay, dir, name))
        return -ENOENT;
    if (known && known->unlinked) {
        node_detach(overlay, known);
    } else if (known) {
        int r = lookup_known(overlay, known, found, st);
        if (r != -ESTALE)
            return r;
    }
    return lookup_new(overlay, lower_get(dir->origin, name), found, st);
}

int view_lookup(struct overlay *overlay, struct node *dir, const char *name, struct node **node,
                struct stat *st)
{
    if (strlen(name) > NAME_MAX)
        return -ENAMETOOLONG;
    struct dentry *dentry = dentry_find(dir, name);
    int r = dentry && !prune_dentry(overlay, dentry)
                ? lookup_known(overlay, dentry->node, node, st)
                : lookup_in_origin(overlay, dir, name, node, st);
    return r == -ESTALE ? -ENOENT : r;
}

int view_find(struct node_ref *found, struct node *dir, const char *name)
{
    struct stat st;

    return view_lookup(found->overlay, dir, name, &found->node, &st);
}

int view_walk(struct overlay *overlay, const char *path, struct node **node, struct stat *st)
{
    AUTO_OWNED struct strvec names = {0};
    AUTO_REF struct node_ref at = {overlay, node_ref(overlay->root)};

    path_split(path, &names);
    int r = names.count == 0 ? node_stat(overlay, at.node, st) : 0;
    if (r < 0)
        return r;
    VEC_EACH (const char *, name, &names) {
        AUTO_REF struct node_ref dir = {overlay, TAKE_PTR(at.node)};
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            return -EINVAL;
        if (!S_ISDIR(dir.node->type))
            return -ENOTDIR;
        r = view_lookup(overlay, dir.node, name, &at.node, st);
        if (r < 0)
            return r;
        assert(at.node);
    }
    *node = TAKE_PTR(at.node);
    return 0;
}

static bool is_listed(const struct overlay *overlay, const struct node *dir, const char *name)
{
    return !overlay->is_kept || dir != overlay->root || strcmp(name, KEPT_ELSEWHERE) != 0;
}

int view_list(struct overlay *overlay, struct node *dir, struct strvec *names)
{
    AUTO_OWNED struct strvec in_origin = {0};
    int r = dir_is_merged(dir) ? lower_list(overlay, dir->origin, &in_origin) : 0;

    if (r < 0 && r != -ENOENT)
        return r;
    for (size_t i = 0; i < in_origin.count; i++) {
        const struct lower *lower = lower_find(dir->origin, in_origin.items[i]);
        if (!(lower && lower->mask) && !dentry_find(dir, in_origin.items[i]) &&
            is_listed(overlay, dir, in_origin.items[i]))
            vec_push(names, TAKE_PTR(in_origin.items[i]));
    }
    TABLE_EACH (link, &dir->dentries) {
        const char *name = CONTAINER_OF(link, struct dentry, link)->name;
        if (is_listed(overlay, dir, name))
            vec_push(names, xstrdup(name));
    }
    return 0;
}

int view_require_empty(struct overlay *overlay, struct node *dir)
{
    AUTO_OWNED struct strvec names = {0};
    int r = view_list(overlay, dir, &names);

    if (r < 0)
        return r;
    VEC_EACH (const char *, name, &names) {
        AUTO_REF struct node_ref child = {.overlay = overlay};
        r = view_find(&child, dir, name);
        if (r != -ENOENT)
            return r < 0 ? r : -ENOTEMPTY;
    }
    return 0;
}

static int open_origin(struct overlay *overlay, struct node *node, struct lower_status *status)
{
    if (!node->origin)
        return -ESTALE;
    AUTO_CLOSE int fd = lower_open(overlay, node->origin, status);
    if (fd == -ENOENT)
        fd = backup_open(overlay, node, status);
    int r = node_check_origin(overlay, node, fd, status);
    if (r < 0)
        return r;
    return fd_cache_put(&overlay->node_fds, &node->fd, take_fd(&fd));
}

int view_file_fd(struct overlay *overlay, struct node *node)
{
    struct lower_status status;

    return node->fd || node->in_upper ? upper_fd(overlay, node)
                                      : open_origin(overlay, node, &status);
}

int view_stat_for_reading(struct overlay *overlay, struct node *node, struct stat *st)
{
    struct lower_status status;
    int r =
        node->fd ? node_stat_origin(overlay, node, &status) : open_origin(overlay, node, &status);

    if (r < 0)
        return r;
    *st = status.st;
    return 0;
}

int view_read_link(struct overlay *overlay, struct node *node, char **target)
{
    if (node->in_upper) {
        int fd = upper_fd(overlay, node);
        return fd < 0 ? fd : read_link(fd, "", target);
    }
    int r = node->origin ? lower_read_link(overlay, node->origin, target) : -ENOENT;
    return r == -ENOENT ? -ESTALE : r;
}
