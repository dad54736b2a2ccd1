/*
 * The files in upper/. They all belong to the daemon's user, who can always read and write them,
 * and none is set-id. Where the view shows another mode or owner, that is in the journal.
 */

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/overlay_internal.h"

#include <fcntl.h>

mode_t upper_mode(mode_t mode)
{
    return (mode & ACCESSPERMS) | (S_ISDIR(mode) ? S_IRWXU : S_IRUSR | S_IWUSR);
}

void upper_attr_overrides(const struct overlay *overlay, const struct stat *wanted,
                          struct attrs *attrs)
{
    if (attrs->overrides & OVERRIDE_MODE ||
        upper_mode(wanted->st_mode) != (wanted->st_mode & ALLPERMS)) {
        attrs->overrides |= OVERRIDE_MODE;
        attrs->mode = wanted->st_mode & ALLPERMS;
    }
    if (attrs->overrides & OVERRIDE_OWNER || wanted->st_uid != overlay->uid ||
        wanted->st_gid != overlay->gid) {
        attrs->overrides |= OVERRIDE_OWNER;
        attrs->uid = wanted->st_uid;
        attrs->gid = wanted->st_gid;
    }
}

/* Opens the rest of the path from the nearest open directory, so only one descriptor is cached. */
static int open_from_nearest(struct overlay *overlay, struct node *node, int flags)
{
    AUTO_VEC struct strvec names = {0};

    for (; !node->fd && node->names; node = node->names->dir)
        vec_push(&names, xstrdup(node->names->name));
    AUTO_FREE char *path = path_join_reversed(&names);
    int dir_fd = node->fd ? fd_cache_use(&overlay->node_fds, node->fd) : overlay->upper_fd;
    return open_beneath(dir_fd, path, flags, 0);
}

int upper_fd(struct overlay *overlay, struct node *node)
{
    int flags = O_PATH | O_NOFOLLOW;

    if (node == overlay->root)
        return overlay->upper_fd;
    if (node->fd)
        return fd_cache_use(&overlay->node_fds, node->fd);
    if (!node->in_upper || !node->names)
        return -ENOENT;
    if (overlay->image)
        return fd_cache_put(&overlay->node_fds, &node->fd, image_open_file(overlay, node));
    if (S_ISREG(node->type))
        flags = (overlay->writable ? O_RDWR : O_RDONLY) | O_NONBLOCK;
    return fd_cache_put(&overlay->node_fds, &node->fd, open_from_nearest(overlay, node, flags));
}

int upper_ino(struct overlay *overlay, struct node *dir, const char *name, uint64_t *ino)
{
    struct stat st;
    int dir_fd = upper_fd(overlay, dir);
    int r = dir_fd < 0 ? dir_fd : checked(fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW));

    if (r < 0 && r != -ENOENT)
        return r;
    *ino = r < 0 ? 0 : st.st_ino;
    return 0;
}

int upper_make(int dir_fd, const char *name, const struct stat *wanted, const char *target)
{
    mode_t type = wanted->st_mode & S_IFMT;
    mode_t mode = upper_mode(wanted->st_mode);
    int r;

    if (S_ISREG(type))
        return open_beneath(dir_fd, name, O_RDWR | O_CREAT | O_EXCL, mode);
    if (S_ISDIR(type))
        r = checked(mkdirat(dir_fd, name, mode));
    else if (S_ISLNK(type))
        r = checked(symlinkat(target, dir_fd, name));
    else
        r = checked(mknodat(dir_fd, name, type | mode, wanted->st_rdev));
    if (r < 0)
        return r;
    int fd = open_beneath(dir_fd, name, O_PATH | O_NOFOLLOW, 0);
    if (fd < 0)
        unlinkat(dir_fd, name, S_ISDIR(type) ? AT_REMOVEDIR : 0);
    return fd;
}

int copy_up_dir(struct overlay *overlay, struct node *dir)
{
    AUTO_VEC struct node_vec missing = {0};

    for (; !dir->in_upper && dir->names; dir = dir->names->dir)
        vec_push(&missing, dir);
    if (!dir->in_upper)
        return -ENOENT;
    int r = missing.count > 0 ? txn_flush(overlay) : 0;
    if (r < 0)
        return r;
    while ((dir = vec_pop(&missing))) {
        int parent = upper_fd(overlay, dir->names->dir);
        if (parent < 0)
            return parent;
        if (mkdirat(parent, dir->names->name, 0755) < 0)
            return negative_errno();
        node_set_in_upper(overlay, dir, true);
    }
    return 0;
}
