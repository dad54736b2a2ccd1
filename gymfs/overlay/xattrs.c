/* Extended attributes. Those of a directory move to upper/ when the first one is changed. */

#include "lib/file.h"
#include "lib/str.h"
#include "overlay/overlay_internal.h"

#include <string.h>
#include <sys/xattr.h>

/* ext4's limit for one file, applied on any disk, because the quota does not count them. */
enum {
    MAX_XATTR_BYTES = 4096
};

bool xattr_is_shown(const char *name)
{
    return starts_with(name, "user.");
}

static int list_shown(int fd, struct buf *names)
{
    AUTO_BUF struct buf all = {0};
    ssize_t length = listxattr(fd_path(fd).text, NULL, 0);

    if (length > 0)
        length = listxattr(fd_path(fd).text, buf_reserve(&all, (size_t)length), (size_t)length);
    if (length < 0)
        return errno == EOPNOTSUPP ? 0 : negative_errno();
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(all.data + at) + 1) {
        if (xattr_is_shown(all.data + at))
            buf_add_field(names, all.data + at);
    }
    return 0;
}

int copy_xattrs(int from, int to)
{
    AUTO_BUF struct buf names = {0};
    unsigned mark = io_error_seq();
    size_t total = 0;
    size_t at = 0;

    list_shown(from, &names);
    for (const char *name; (name = buf_next_field(&names, &at));) {
        char value[MAX_XATTR_BYTES];
        int r = checked((int)getxattr(fd_path(from).text, name, value, sizeof value));
        if (r >= 0) {
            total += strlen(name) + (size_t)r;
            r = checked(setxattr(fd_path(to).text, name, value, (size_t)r, 0));
        }
        /* ENOSPC is also how ext4 says that one file has too many. */
        if (r == -EDQUOT || (r == -ENOSPC && total < MAX_XATTR_BYTES / 8))
            return r;
    }
    return io_error_since(mark);
}

/* The file that has the node's attributes. -ENODATA if there is none. */
static int xattr_fd(struct overlay *overlay, struct node *node)
{
    if (S_ISREG(node->type))
        return view_file_fd(overlay, node);
    if (!S_ISDIR(node->type))
        return -ENODATA;
    bool in_origin = node->origin && !(node_attrs(node).overrides & OVERRIDE_XATTRS);
    int fd = in_origin ? lower_dir_fd(overlay, node->origin) : upper_fd(overlay, node);
    return fd == -ENOENT ? -ENODATA : fd;
}

ssize_t view_get_xattr(struct overlay *overlay, struct node *node, const char *name, void *value,
                       size_t size)
{
    int fd = xattr_is_shown(name) ? xattr_fd(overlay, node) : -ENODATA;

    if (fd < 0)
        return fd;
    ssize_t length = getxattr(fd_path(fd).text, name, value, size);
    return length < 0 ? negative_errno() : length;
}

int view_list_xattrs(struct overlay *overlay, struct node *node, struct buf *names)
{
    int fd = xattr_fd(overlay, node);

    if (fd < 0)
        return fd == -ENODATA ? 0 : fd;
    return list_shown(fd, names);
}

static int copy_up_dir_xattrs(struct overlay *overlay, struct node *dir)
{
    int r = node_record(overlay, dir);

    if (r < 0)
        return r;
    r = copy_up_dir(overlay, dir);
    struct attrs attrs = node_attrs(dir);
    if (r < 0 || !dir->origin || attrs.overrides & OVERRIDE_XATTRS)
        return r;
    unsigned mark = io_error_seq();
    r = copy_xattrs(lower_dir_fd(overlay, dir->origin), upper_fd(overlay, dir))
            ?: io_error_since(mark);
    if (r < 0)
        return r;
    attrs.overrides |= OVERRIDE_XATTRS;
    return node_store(overlay, dir, &attrs);
}

static size_t bytes_besides(int fd, const char *name)
{
    AUTO_BUF struct buf names = {0};
    size_t total = 0;

    list_shown(fd, &names);
    for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1) {
        ssize_t size = getxattr(fd_path(fd).text, names.data + at, NULL, 0);
        if (size >= 0 && strcmp(names.data + at, name) != 0)
            total += strlen(names.data + at) + (size_t)size;
    }
    return total;
}

int view_set_xattr(struct overlay *overlay, struct node *node, const char *name, const void *value,
                   size_t size, int flags)
{
    int r = S_ISDIR(node->type) ? copy_up_dir_xattrs(overlay, node) : 0;

    if (r < 0)
        return r;
    int fd = upper_fd(overlay, node);
    if (fd < 0)
        return fd;
    if (value && bytes_besides(fd, name) + strlen(name) + size > MAX_XATTR_BYTES)
        return -ENOSPC;
    r = checked(value ? setxattr(fd_path(fd).text, name, value, size, flags)
                      : removexattr(fd_path(fd).text, name));
    if (r < 0 || !S_ISDIR(node->type))
        return r;
    /* A directory's change time is in the journal. */
    struct attr_change nothing = attr_change_of_nothing();
    return view_set_attrs(overlay, node, &nothing);
}
