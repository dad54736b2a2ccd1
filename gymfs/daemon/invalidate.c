#include "daemon/invalidate.h"

#include "lib/alloc.h"

#include <linux/fuse.h>
#include <string.h>
#include <sys/uio.h>

/* Any would do that is unlikely to be in use. */
#define NO_NAME "\1"

/*
 * Not through libfuse, which prints the kernel's refusals on the user's terminal. They are to be
 * expected, as when the view has just been unmounted.
 */
static int tell(struct fuse_session *fuse, enum fuse_notify_code code, struct iovec body,
                struct iovec name)
{
    struct fuse_out_header header = {.len = (uint32_t)(sizeof header + body.iov_len + name.iov_len),
                                     .error = (int32_t)code};
    const struct iovec parts[] = {{&header, sizeof header}, body, name};

    return writev(fuse_session_fd(fuse), parts, LENGTH(parts)) < 0 ? negative_errno() : 0;
}

/* The attributes, and the pages from `offset` on unless that is -1. A `length` of 0 means all. */
static int send_inval_inode(struct fuse_session *fuse, fuse_ino_t node, off_t offset, off_t length)
{
    struct fuse_notify_inval_inode_out body = {.ino = node, .off = offset, .len = length};

    return tell(fuse, FUSE_NOTIFY_INVAL_INODE, (struct iovec){&body, sizeof body},
                (struct iovec){0});
}

static void send_inval_entry(struct fuse_session *fuse, fuse_ino_t dir, char *name)
{
    struct fuse_notify_inval_entry_out body = {.parent = dir, .namelen = (uint32_t)strlen(name)};

    tell(fuse, FUSE_NOTIFY_INVAL_ENTRY, (struct iovec){&body, sizeof body},
         (struct iovec){name, body.namelen + 1});
}

struct notice {
    struct work_item job;
    struct fuse_session *fuse;
    fuse_ino_t node; /* 0 if it is about the name alone */
    fuse_ino_t dir;
    bool node_is_dir;
    char name[];
};

static void send_notice(struct work_item *job)
{
    struct notice *notice = CONTAINER_OF(job, struct notice, job);

    /*
     * The kernel may have yet to store a listing that we sent before the change. Invalidating a
     * name in the directory waits for that.
     */
    if (notice->node_is_dir)
        send_inval_entry(notice->fuse, notice->node, (char[]){NO_NAME});
    /*
     * ENOENT may only mean that the kernel has yet to act on our reply to a lookup, with the old
     * attributes in it. Invalidating the name waits for that lookup to end.
     */
    if (notice->node && send_inval_inode(notice->fuse, notice->node, 0, 0) != -ENOENT)
        return;
    if (notice->dir)
        send_inval_entry(notice->fuse, notice->dir, notice->name);
    if (notice->node)
        send_inval_inode(notice->fuse, notice->node, 0, 0);
}

static void free_notice(struct work_item *job)
{
    free(CONTAINER_OF(job, struct notice, job));
}

static void submit(struct daemon *daemon, const struct node *node, const struct node *dir,
                   const char *name)
{
    struct notice *notice = xzalloc(sizeof *notice + strlen(name) + 1);

    notice->job = (struct work_item){.run = send_notice, .done = free_notice};
    notice->fuse = daemon->fuse;
    notice->node = node ? id_of(node) : 0;
    notice->node_is_dir = node && S_ISDIR(node->type);
    notice->dir = dir ? id_of(dir) : 0;
    memcpy(notice->name, name, strlen(name) + 1);
    pool_submit(&daemon->notifier, &notice->job);
}

static bool kernel_may_know(const struct node *node)
{
    return node && (node->refs > 0 || node->id == ROOT_ID);
}

void invalidate_name(struct daemon *daemon, const struct node *dir, const char *name)
{
    if (kernel_may_know(dir))
        submit(daemon, NULL, dir, name);
}

int invalidate_attrs_now(struct daemon *daemon, const struct node *node)
{
    return send_inval_inode(daemon->fuse, id_of(node), -1, 0);
}

/*
 * The kernel discards any attributes that are on their way while it is notified. So where there
 * are no pages to drop it is told at once, and not at some moment between two later requests.
 */
void invalidate_node(struct daemon *daemon, struct node *node)
{
    const char *name = "";

    if (!kernel_may_know(node))
        return;
    if (!S_ISDIR(node->type) && !node->in_upper) {
        node->kernel_cached.of_an_edit = true;
        if (!node->was_read && invalidate_attrs_now(daemon, node) == 0)
            return;
        node->was_read = false;
    }
    const struct node *dir = node_parent(node, &name);
    submit(daemon, node, dir, name);
}

/* For a worker: the notifier may be waiting for a lock that this very request holds. */
struct late_reply {
    struct work_item job;
    struct fuse_session *fuse;
    fuse_req_t req;
    fuse_ino_t node;
    off_t offset;
    size_t written; /* 0 if the reply is `st` */
    struct stat st;
};

static void drop_pages(struct work_item *job)
{
    const struct late_reply *late = CONTAINER_OF(job, struct late_reply, job);

    send_inval_inode(late->fuse, late->node, late->offset, (off_t)late->written);
}

static void reply_late(struct work_item *job)
{
    AUTO_FREE struct late_reply *late = CONTAINER_OF(job, struct late_reply, job);

    if (late->written)
        fuse_reply_write(late->req, late->written);
    else
        fuse_reply_attr(late->req, &late->st, 0);
}

static void submit_late(fuse_req_t req, const struct node *node, const struct late_reply *reply)
{
    struct late_reply *late = xzalloc(sizeof *late);

    *late = *reply;
    late->job = (struct work_item){.run = drop_pages, .done = reply_late};
    late->fuse = daemon_of(req)->fuse;
    late->req = req;
    late->node = id_of(node);
    pool_submit(&daemon_of(req)->workers, &late->job);
}

void reply_attr_after_invalidate(fuse_req_t req, const struct node *node, const struct stat *st)
{
    submit_late(req, node, &(struct late_reply){.st = *st});
}

void reply_write_after_invalidate(fuse_req_t req, const struct node *node, off_t offset,
                                  size_t count)
{
    submit_late(req, node, &(struct late_reply){.offset = offset, .written = count});
}
