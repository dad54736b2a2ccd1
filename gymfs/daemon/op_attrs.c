/*
 * The requests for a node's attributes: stat, extended attributes, and setattr, which stands for
 * truncate, chmod, chown and utimens.
 */
#include "daemon/git_pin.h"
#include "daemon/kernel_cache.h"
#include "daemon/operations.h"
#include "daemon/prepare_write.h"
#include "daemon/raiser_replies.h"
#include "daemon/reply.h"
#include "lib/alloc.h"
#include "overlay/view.h"

#include <limits.h>
#include <sys/param.h>
#include <sys/xattr.h>

#define METADATA                                                                                   \
    (FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID | FUSE_SET_ATTR_ATIME |            \
     FUSE_SET_ATTR_MTIME)

void op_getattr(fuse_req_t req, fuse_ino_t id, UNUSED struct fuse_file_info *file)
{
    struct node *node = node_of(req, id);
    struct stat st;

    if (node->unlinked && raiser_reply_attr(req, node))
        return;
    int r = node_stat(daemon_of(req)->overlay, node, &st);
    if (r < 0) {
        reply_result(req, r);
    } else if (cache_must_drop_pages(node, &st)) {
        st = stat_for_kernel(daemon_of(req), node, &st);
        reply_attr_after_invalidate(req, node, &st);
    } else {
        reply_attr_in_batch(req, node, &st);
    }
}

/* Where the caller's groups cannot be read, it is taken for a member. */
static bool is_outside_group(fuse_req_t req, gid_t group)
{
    if (daemon_of(req)->options.squash_owner || fuse_req_ctx(req)->gid == group)
        return false;
    AUTO_FREE gid_t *groups = xreallocarray(NULL, NGROUPS_MAX, sizeof *groups);
    int count = fuse_req_getgroups(req, NGROUPS_MAX, groups);

    for (int i = 0; i < MIN(count, NGROUPS_MAX); i++) {
        if (groups[i] == group)
            return false;
    }
    return count >= 0;
}

/*
 * A write or a chown clears a file's set-id bits, unless root does it. The kernel sees to that for
 * FUSE too, but leaves a set-group-id bit if S_IXGRP is not set. This adds its loss to `change`.
 */
static int set_id_adjust(fuse_req_t req, struct node *node, struct attr_change *change)
{
    uid_t caller = fuse_req_ctx(req)->uid;
    struct stat st;

    if (caller == 0 || S_ISDIR(node->type) || (change->sets_mode && !(change->mode & S_ISGID)))
        return 0;
    int r = node_stat(daemon_of(req)->overlay, node, &st);
    if (r < 0)
        return r;
    /* Anyone may chown(-1, -1), and that reaches us as the same request as a write's. */
    bool may_change = caller == st.st_uid || st.st_mode & S_IWOTH;
    if (st.st_mode & S_ISGID && may_change && is_outside_group(req, st.st_gid)) {
        change->mode = (change->sets_mode ? change->mode : st.st_mode) & ~(mode_t)S_ISGID;
        change->sets_mode = true;
    }
    return 0;
}

int set_id_drop(fuse_req_t req, struct node *node)
{
    mode_t mode = node_attrs(node).mode; /* upper/ holds no set-id file */
    mode_t lost = mode & S_IXGRP ? S_ISUID | S_ISGID : S_ISUID;
    struct attr_change change = attr_change_of_mode(mode & ~lost);

    if (!(mode & (S_ISUID | S_ISGID)) || fuse_req_ctx(req)->uid == 0)
        return 0;
    int r = set_id_adjust(req, node, &change);
    if (r < 0 || change.mode == mode)
        return r;
    r = view_set_attrs(daemon_of(req)->overlay, node, &change);
    invalidate_attrs_now(daemon_of(req), node);
    return r;
}

static int resize(struct daemon *daemon, struct node *node, off_t size)
{
    int fd = prepare_truncate(daemon, node, (uint64_t)size);

    if (fd < 0 || ftruncate(fd, size) < 0)
        return cut_short_note_write(daemon->overlay, node, fd < 0 ? fd : negative_errno());
    if ((uint64_t)size <= node->size)
        cut_short_set(daemon->overlay, node, false);
    node_set_size(daemon->overlay, node, (uint64_t)size);
    return 0;
}

static struct timespec wanted_time(struct timespec time, bool is_set, bool is_now)
{
    if (!is_set || is_now)
        time.tv_nsec = is_set ? UTIME_NOW : UTIME_OMIT;
    return time;
}

static struct attr_change wanted_change(const struct stat *st, int fields)
{
    return (struct attr_change){
        .sets_mode = fields & FUSE_SET_ATTR_MODE,
        .mode = st->st_mode,
        .uid = fields & FUSE_SET_ATTR_UID ? st->st_uid : (uid_t)-1,
        .gid = fields & FUSE_SET_ATTR_GID ? st->st_gid : (gid_t)-1,
        .times[0] = wanted_time(st->st_atim, fields & FUSE_SET_ATTR_ATIME,
                                fields & FUSE_SET_ATTR_ATIME_NOW),
        .times[1] = wanted_time(st->st_mtim, fields & FUSE_SET_ATTR_MTIME,
                                fields & FUSE_SET_ATTR_MTIME_NOW),
    };
}

/* True for a truncation, a chown, and the request with no field that comes before a write. */
static bool may_clear_set_id(int fields)
{
    return fields & (FUSE_SET_ATTR_SIZE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID) ||
           !(fields & (FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_MTIME));
}

static int set_attrs(fuse_req_t req, struct node *node, const struct stat *wanted, int fields)
{
    struct daemon *daemon = daemon_of(req);
    struct attr_change change = wanted_change(wanted, fields);
    int r = fields & FUSE_SET_ATTR_SIZE ? resize(daemon, node, wanted->st_size) : 0;

    if (r < 0)
        return r;
    r = fields & FUSE_SET_ATTR_MTIME_NOW ? git_objects_before_touch(daemon, node) : 0;
    if (r < 0)
        return r;
    /* Where the user is 0, the user is the only owner that a file can be given. */
    if (daemon->options.user_is_root && change.uid != (uid_t)-1)
        change.uid = daemon->overlay->uid;
    if (daemon->options.user_is_root && change.gid != (gid_t)-1)
        change.gid = daemon->overlay->gid;
    r = may_clear_set_id(fields) ? set_id_adjust(req, node, &change) : 0;
    if (r < 0)
        return r;
    /* A mere truncation is complete. A request with no field is a chown that moves only ctime. */
    if (fields & FUSE_SET_ATTR_SIZE && !(fields & METADATA) && !change.sets_mode)
        return 0;
    return view_set_attrs(daemon->overlay, node, &change);
}

void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *wanted, int fields,
                UNUSED struct fuse_file_info *file)
{
    struct node *node = node_of(req, id);
    struct stat st;

    if (raiser_reply_attr(req, node))
        return;
    int r = set_attrs(req, node, wanted, fields);
    if (r == 0)
        r = node_stat(daemon_of(req)->overlay, node, &st);
    if (r == 0)
        reply_attr(req, node, &st);
    else
        reply_result(req, r);
}

/* A `size` of 0 asks how much there is. */
static void reply_xattr(fuse_req_t req, const char *bytes, ssize_t length, size_t size)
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

/* Without --xattrs each kind of request gets ENOSYS, after which the kernel sends no more. */
void op_getxattr(fuse_req_t req, fuse_ino_t id, const char *name, size_t size)
{
    struct daemon *daemon = daemon_of(req);
    AUTO_FREE char *value = xreallocarray(NULL, size, 1);
    ssize_t length = daemon->options.xattrs
                         ? view_get_xattr(daemon->overlay, node_of(req, id), name, value, size)
                         : -ENOSYS;

    reply_xattr(req, value, length, size);
}

void op_listxattr(fuse_req_t req, fuse_ino_t id, size_t size)
{
    struct daemon *daemon = daemon_of(req);
    AUTO_BUF struct buf names = {0};
    int r = daemon->options.xattrs ? view_list_xattrs(daemon->overlay, node_of(req, id), &names)
                                   : -ENOSYS;

    reply_xattr(req, names.data, r < 0 ? r : (ssize_t)names.length, size);
}

/* A NULL `value` removes the attribute. */
static int change_xattr(struct daemon *daemon, struct node *node, const char *name,
                        const char *value, size_t size, int flags)
{
    if (!daemon->options.xattrs)
        return -ENOSYS;
    if (!xattr_is_shown(name))
        return value ? -EOPNOTSUPP : -ENODATA;
    /* A call that is bound to fail must not copy the file. */
    ssize_t length = flags ? view_get_xattr(daemon->overlay, node, name, NULL, 0) : 0;
    if (flags & XATTR_CREATE && length >= 0)
        return -EEXIST;
    if (length < 0 && !(flags == XATTR_CREATE && length == -ENODATA))
        return (int)length;
    int r = S_ISDIR(node->type) ? 0 : prepare_write(daemon, node, 0, 0);
    if (r < 0)
        return r;
    r = view_set_xattr(daemon->overlay, node, name, value, size, flags);
    attr_race_discard(daemon, node);
    return r;
}

void op_setxattr(fuse_req_t req, fuse_ino_t id, const char *name, const char *value, size_t size,
                 int flags)
{
    reply_result(req, change_xattr(daemon_of(req), node_of(req, id), name, value, size, flags));
}

void op_removexattr(fuse_req_t req, fuse_ino_t id, const char *name)
{
    reply_result(req, change_xattr(daemon_of(req), node_of(req, id), name, NULL, 0, XATTR_REPLACE));
}
