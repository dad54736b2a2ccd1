/* The requests that add, remove and move names. */
#include "daemon/git_pin.h"
#include "daemon/kernel_cache.h"
#include "daemon/operations.h"
#include "daemon/prepare_write.h"
#include "daemon/quota.h"
#include "daemon/raiser_replies.h"
#include "daemon/reply.h"
#include "overlay/lower.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <stdio.h>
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

/*
 * After a commit, git may repack all of the project's history in the background, which would copy
 * it into the session. Whatever its config says, it skips that in silence if it cannot get this
 * lock.
 */
static bool is_git_maintenance_lock(struct overlay *overlay, struct view_name at)
{
    const struct lower *objects = at.dir->origin;

    return strcmp(at.name, "maintenance.lock") == 0 && objects && objects->parent &&
           lower_is_git_dir(overlay, objects->parent);
}

static int prepare_new_name(struct daemon *daemon, struct view_name at, uint64_t bytes)
{
    if (is_git_maintenance_lock(daemon->overlay, at))
        return -EPERM;
    int r = git_pin_before(daemon, at.dir, at.name);
    if (r < 0)
        return r;
    return quota_check(daemon, at.dir, at.name, (struct usage){bytes, 1});
}

static void create_node(fuse_req_t req, struct view_name at, struct stat wanted, const char *target,
                        const struct fuse_file_info *file)
{
    struct daemon *daemon = daemon_of(req);
    struct node *node;

    if (raiser_reply_creation(req, at))
        return;
    int r = prepare_new_name(daemon, at, target ? strlen(target) : 0);
    wanted.st_uid = daemon->options.squash_owner ? daemon->overlay->uid : fuse_req_ctx(req)->uid;
    wanted.st_gid = daemon->options.squash_owner ? daemon->overlay->gid : fuse_req_ctx(req)->gid;
    if (r == 0)
        r = view_create(daemon->overlay, at.dir, at.name, &wanted, target, &node);
    cut_short_note_create(daemon->overlay, at.dir, at.name, r);
    /* The project has only just gained it. ESTALE has the kernel look it up again, and open it. */
    if (r == -EEXIST && file && !(file->flags & O_EXCL))
        r = -ESTALE;
    if (r == 0 && file)
        node->is_temporary = quota_is_temporary(at.name, file->flags, wanted.st_mode);
    if (r == 0)
        reply_new_name(req, at.dir, node, file);
    else
        reply_result(req, r);
}

static struct view_name name_at(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    return (struct view_name){node_of(req, parent), name};
}

void op_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
               struct fuse_file_info *file)
{
    /*
     * Skipping the page cache halves the cost of a large write. It would break a shared mapping,
     * which a write-only descriptor cannot make.
     */
    file->direct_io = (file->flags & O_ACCMODE) == O_WRONLY;
    file->fh = file->direct_io ? DIRECT_HANDLE : 0;
    file->keep_cache = true;
    create_node(req, name_at(req, parent, name), (struct stat){.st_mode = mode}, NULL, file);
}

void op_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
    create_node(req, name_at(req, parent, name), (struct stat){.st_mode = mode, .st_rdev = device},
                NULL, NULL);
}

void op_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
    create_node(req, name_at(req, parent, name), (struct stat){.st_mode = S_IFDIR | mode}, NULL,
                NULL);
}

void op_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name)
{
    create_node(req, name_at(req, parent, name), (struct stat){.st_mode = S_IFLNK | ACCESSPERMS},
                target, NULL);
}

static int add_link(struct daemon *daemon, struct node *node, struct view_name at)
{
    int r = node->in_upper ? 0 : prepare_write(daemon, node, 0, 0);

    if (r < 0)
        return r;
    r = quota_check_new_name(daemon, node, at);
    if (r < 0)
        return r;
    return prepare_new_name(daemon, at, 0) ?: view_link(daemon->overlay, node, at.dir, at.name);
}

void op_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t parent, const char *name)
{
    struct node *node = node_of(req, id);
    int r = add_link(daemon_of(req), node, name_at(req, parent, name));

    node->is_temporary &= r < 0;
    if (r == 0)
        reply_new_name(req, node_of(req, parent), node_ref(node), NULL);
    else
        reply_result(req, r);
}

static void remove_name(fuse_req_t req, struct view_name at, bool is_dir)
{
    if (raiser_reply_departure(req, at, (struct view_name){0}))
        return;
    int r = view_remove(daemon_of(req)->overlay, at.dir, at.name, is_dir);
    if (r == 0)
        attr_race_discard(daemon_of(req), at.dir);
    reply_result(req, r);
}

void op_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    remove_name(req, name_at(req, parent, name), false);
}

void op_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    remove_name(req, name_at(req, parent, name), true);
}

static int check_move(struct daemon *daemon, struct view_name from, struct view_name to)
{
    const struct dentry *moved = dentry_find(from.dir, from.name);
    AUTO_REF struct node_ref ref = {daemon->overlay, moved ? node_ref(moved->node) : NULL};

    return ref.node ? quota_check_new_name(daemon, ref.node, to) : 0;
}

static void finish_rename(struct daemon *daemon, struct view_name at)
{
    const struct dentry *renamed = dentry_find(at.dir, at.name);

    attr_race_discard(daemon, at.dir);
    if (!renamed)
        return;
    renamed->node->is_temporary = false;
    attr_race_discard(daemon, renamed->node);
}

void op_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
               const char *new_name, unsigned flags)
{
    struct view_name from = name_at(req, parent, name);
    struct view_name to = name_at(req, new_parent, new_name);

    if (raiser_reply_departure(req, from, to))
        return;
    int r = check_move(daemon_of(req), from, to);
    if (r == 0 && flags & RENAME_EXCHANGE)
        r = check_move(daemon_of(req), to, from);
    if (r == 0)
        r = view_rename(daemon_of(req)->overlay, from, to, flags);
    if (r == 0) {
        finish_rename(daemon_of(req), from);
        finish_rename(daemon_of(req), to);
    }
    reply_result(req, r);
}
