/* The requests that add, remove and move names. */
#include "daemon/attr_race.h"
#include "daemon/git_pin.h"
#include "daemon/operations.h"
#include "daemon/prepare_write.h"
#include "daemon/quota.h"
#include "daemon/reply.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <string.h>

/* Takes over the caller's reference to the node. */
static void reply_new_name(fuse_req_t req, struct node *dir, struct node *node,
                           const struct fuse_file_info *file)
{
    AUTO_REF struct node_ref ref = {daemon_of(req)->overlay, node};
    struct stat st;
    int r = node_stat(ref.overlay, node, &st);

    attr_race_discard(daemon_of(req), dir);
    if (r == 0)
        reply_entry(req, dir, TAKE_PTR(ref.node), &st, file);
    else
        reply_result(req, r);
}

static int admit_name(struct daemon *daemon, struct view_name place, uint64_t bytes)
{
    int r = git_pin_before(daemon, place.dir, place.name);

    return r < 0 ? r : quota_check(daemon, place.dir, place.name, (struct usage){bytes, 1});
}

static void make(fuse_req_t req, struct view_name place, struct stat wanted, const char *target,
                 const struct fuse_file_info *file)
{
    struct daemon *daemon = daemon_of(req);
    struct node *node;
    int r = admit_name(daemon, place, target ? strlen(target) : 0);

    wanted.st_uid = daemon->options.squash_owner ? daemon->overlay->uid : fuse_req_ctx(req)->uid;
    wanted.st_gid = daemon->options.squash_owner ? daemon->overlay->gid : fuse_req_ctx(req)->gid;
    if (r == 0)
        r = view_create(daemon->overlay, place.dir, place.name, &wanted, target, &node);
    cut_short_note_create(daemon->overlay, place.dir, place.name, r);
    /* The host has only just made it. ESTALE has the kernel look again, and open that file. */
    if (r == -EEXIST && file && !(file->flags & O_EXCL))
        r = -ESTALE;
    if (r == 0)
        reply_new_name(req, place.dir, node, file);
    else
        reply_result(req, r);
}

static struct view_name place_of(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    return (struct view_name){node_of(req, parent), name};
}

static void on_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    /*
     * Skipping the page cache halves the cost of a large write. It would break a shared mapping,
     * which a write-only descriptor cannot make.
     */
    file->direct_io = (file->flags & O_ACCMODE) == O_WRONLY;
    file->fh = file->direct_io ? DIRECT_HANDLE : 0;
    file->keep_cache = true;
    make(req, place_of(req, parent, name), (struct stat){.st_mode = mode}, NULL, file);
}

static void on_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
    make(req, place_of(req, parent, name), (struct stat){.st_mode = mode, .st_rdev = device}, NULL,
         NULL);
}

static void on_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
    make(req, place_of(req, parent, name), (struct stat){.st_mode = S_IFDIR | mode}, NULL, NULL);
}

static void on_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name)
{
    make(req, place_of(req, parent, name), (struct stat){.st_mode = S_IFLNK | ACCESSPERMS}, target,
         NULL);
}

static int add_link(struct daemon *daemon, struct node *node, struct view_name place)
{
    int r = node->in_upper ? 0 : prepare_write(daemon, node, 0);

    if (r >= 0)
        r = admit_name(daemon, place, 0);
    return r < 0 ? r : view_link(daemon->overlay, node, place.dir, place.name);
}

static void on_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t parent, const char *name)
{
    struct node *node = node_of(req, id);
    int r = add_link(daemon_of(req), node, place_of(req, parent, name));

    if (r == 0)
        reply_new_name(req, node_of(req, parent), node_ref(node), NULL);
    else
        reply_result(req, r);
}

static void remove_name(fuse_req_t req, struct view_name place, bool is_dir)
{
    int r = view_remove(daemon_of(req)->overlay, place.dir, place.name, is_dir);

    if (r == 0)
        attr_race_discard(daemon_of(req), place.dir);
    reply_result(req, r);
}

static void on_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    remove_name(req, place_of(req, parent, name), false);
}

static void on_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    remove_name(req, place_of(req, parent, name), true);
}

static void discard_after_rename(struct daemon *daemon, struct view_name place)
{
    const struct dentry *arrived = dentry_find(place.dir, place.name);

    attr_race_discard(daemon, place.dir);
    if (arrived)
        attr_race_discard(daemon, arrived->node);
}

static void on_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                      const char *new_name, unsigned flags)
{
    struct view_name from = place_of(req, parent, name);
    struct view_name to = place_of(req, new_parent, new_name);
    int r = view_rename(daemon_of(req)->overlay, from, to, flags);

    if (r == 0) {
        discard_after_rename(daemon_of(req), from);
        discard_after_rename(daemon_of(req), to);
    }
    reply_result(req, r);
}

void add_name_operations(struct fuse_lowlevel_ops *ops)
{
    ops->create = on_create;
    ops->mknod = on_mknod;
    ops->mkdir = on_mkdir;
    ops->symlink = on_symlink;
    ops->link = on_link;
    ops->unlink = on_unlink;
    ops->rmdir = on_rmdir;
    ops->rename = on_rename;
}
