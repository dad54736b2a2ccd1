/* truncate, chmod, chown and utimens, which the kernel sends as one request. */
#include "daemon/git_objects.h"
#include "daemon/operations.h"
#include "daemon/prepare_write.h"
#include "daemon/reply.h"
#include "daemon/set_id.h"
#include "overlay/view.h"

#define METADATA                                                                                   \
    (FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID | FUSE_SET_ATTR_ATIME |            \
     FUSE_SET_ATTR_MTIME)

static int resize(struct daemon *daemon, struct node *node, off_t size)
{
    int fd = prepare_truncate(daemon, node, (uint64_t)size);
    int r = fd < 0 ? fd : checked(ftruncate(fd, size));

    if (r < 0)
        return cut_short_note_write(daemon->overlay, node, r);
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

/* Where the user is 0, that is the one owner that a file can be given. */
static void translate_owner(const struct overlay *overlay, struct attr_change *change)
{
    if (change->uid != (uid_t)-1)
        change->uid = overlay->uid;
    if (change->gid != (gid_t)-1)
        change->gid = overlay->gid;
}

/* A truncation, a chown, or the request with no field that comes before a write. */
static bool may_cost_set_id(int fields)
{
    return fields & (FUSE_SET_ATTR_SIZE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID) ||
           !(fields & (FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_MTIME));
}

static void on_setattr(fuse_req_t req, fuse_ino_t id, struct stat *wanted, int fields,
                       UNUSED struct fuse_file_info *file)
{
    struct daemon *daemon = daemon_of(req);
    struct node *node = node_of(req, id);
    struct attr_change change = wanted_change(wanted, fields);
    struct stat st;
    int r = fields & FUSE_SET_ATTR_SIZE ? resize(daemon, node, wanted->st_size) : 0;

    if (r == 0 && fields & FUSE_SET_ATTR_MTIME_NOW)
        r = git_objects_before_touch(daemon, node);
    if (daemon->options.user_is_root)
        translate_owner(daemon->overlay, &change);
    if (r == 0 && may_cost_set_id(fields))
        r = set_id_adjust(req, node, &change);
    /* With no field at all it is a chown that changes nothing but the change time. */
    if (r == 0 && (fields & METADATA || change.sets_mode || !(fields & FUSE_SET_ATTR_SIZE)))
        r = view_set_attrs(daemon->overlay, node, &change);
    if (r == 0)
        r = node_stat(daemon->overlay, node, &st);
    if (r == 0)
        reply_attr(req, node, &st);
    else
        reply_result(req, r);
}

void add_setattr_operations(struct fuse_lowlevel_ops *ops)
{
    ops->setattr = on_setattr;
}
