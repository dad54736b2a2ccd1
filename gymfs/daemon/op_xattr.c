/* Extended attributes, with --xattrs. */
#include "daemon/attr_race.h"
#include "daemon/operations.h"
#include "daemon/prepare_write.h"
#include "daemon/reply.h"
#include "lib/alloc.h"
#include "overlay/view.h"

#include <sys/xattr.h>

/* A `size` of 0 asks how much there is. */
static void reply_bytes(fuse_req_t req, const char *bytes, ssize_t length, size_t size)
{
    if (length < 0)
        reply_result(req, (int)length);
    else if (size == 0)
        fuse_reply_xattr(req, (size_t)length);
    else if ((size_t)length > size)
        reply_result(req, -ERANGE);
    else
        fuse_reply_buf(req, bytes, (size_t)length);
}

static void on_getxattr(fuse_req_t req, fuse_ino_t id, const char *name, size_t size)
{
    AUTO_FREE char *value = xreallocarray(NULL, size, 1);

    reply_bytes(req, value,
                view_get_xattr(daemon_of(req)->overlay, node_of(req, id), name, value, size), size);
}

static void on_listxattr(fuse_req_t req, fuse_ino_t id, size_t size)
{
    AUTO_BUF struct buf names = {0};
    int r = view_list_xattrs(daemon_of(req)->overlay, node_of(req, id), &names);

    reply_bytes(req, names.data, r < 0 ? r : (ssize_t)names.length, size);
}

/* A call that is bound to fail must not copy the file. */
static int check_flags(struct overlay *overlay, struct node *node, const char *name, int flags)
{
    ssize_t length = flags ? view_get_xattr(overlay, node, name, NULL, 0) : 0;

    if (flags & XATTR_CREATE && length >= 0)
        return -EEXIST;
    return length >= 0 || (flags == XATTR_CREATE && length == -ENODATA) ? 0 : (int)length;
}

static int change(struct daemon *daemon, struct node *node, const char *name, const char *value,
                  size_t size, int flags)
{
    if (!xattr_is_shown(name))
        return value ? -EOPNOTSUPP : -ENODATA;
    int r = check_flags(daemon->overlay, node, name, flags);
    if (r == 0 && !S_ISDIR(node->type))
        r = prepare_write(daemon, node, 0);
    if (r < 0)
        return r;
    r = view_set_xattr(daemon->overlay, node, name, value, size, flags);
    attr_race_discard(daemon, node);
    return r;
}

static void on_setxattr(fuse_req_t req, fuse_ino_t id, const char *name, const char *value,
                        size_t size, int flags)
{
    reply_result(req, change(daemon_of(req), node_of(req, id), name, value, size, flags));
}

static void on_removexattr(fuse_req_t req, fuse_ino_t id, const char *name)
{
    reply_result(req, change(daemon_of(req), node_of(req, id), name, NULL, 0, XATTR_REPLACE));
}

void add_xattr_operations(struct fuse_lowlevel_ops *ops)
{
    ops->getxattr = on_getxattr;
    ops->listxattr = on_listxattr;
    ops->setxattr = on_setxattr;
    ops->removexattr = on_removexattr;
}
