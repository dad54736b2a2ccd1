#include "daemon/kernel_cache.h"

#include "daemon/project_watch.h"
#include "lib/alloc.h"
#include "lib/hash.h"
#include "overlay/view.h"

#include <linux/fuse.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

/* A name to invalidate when any will do. It is unlikely to be in use. */
#define NO_NAME "\1"

/* Values of `kernel_cached.requester` that are no thread. */
#define NOBODY 0
#define ANYBODY UINT32_MAX

/*
 * This bypasses libfuse, which prints the kernel's refusals on the user's terminal. They are to be
 * expected, as when the view has just been unmounted.
 */
static int notify_kernel(struct fuse_session *fuse, enum fuse_notify_code code, struct iovec body,
                         struct iovec name)
{
    struct fuse_out_header header = {.len = (uint32_t)(sizeof header + body.iov_len + name.iov_len),
                                     .error = (int32_t)code};
    const struct iovec parts[] = {{&header, sizeof header}, body, name};

    return writev(fuse_session_fd(fuse), parts, LENGTH(parts)) < 0 ? negative_errno() : 0;
}

/* Invalidates attributes, and pages from `offset` on unless that is -1. `length` 0 means all. */
static int send_inval_inode(struct fuse_session *fuse, fuse_ino_t node, off_t offset, off_t length)
{
    struct fuse_notify_inval_inode_out body = {.ino = node, .off = offset, .len = length};

    return notify_kernel(fuse, FUSE_NOTIFY_INVAL_INODE, (struct iovec){&body, sizeof body},
                         (struct iovec){0});
}

static void send_inval_entry(struct fuse_session *fuse, fuse_ino_t dir, char *name)
{
    struct fuse_notify_inval_entry_out body = {.parent = dir, .namelen = (uint32_t)strlen(name)};

    notify_kernel(fuse, FUSE_NOTIFY_INVAL_ENTRY, (struct iovec){&body, sizeof body},
                  (struct iovec){name, body.namelen + 1});
}

struct invalidation {
    struct work_item job;
    struct fuse_session *fuse;
    fuse_ino_t node; /* 0 if it is about the name alone */
    fuse_ino_t dir;
    bool node_is_dir;
    char name[];
};

static void send_invalidation(struct work_item *job)
{
    struct invalidation *inval = CONTAINER_OF(job, struct invalidation, job);

    /*
     * The kernel may have yet to store a listing that we sent before the change. Invalidating a
     * name in the directory waits for that.
     */
    if (inval->node_is_dir)
        send_inval_entry(inval->fuse, inval->node, (char[]){NO_NAME});
    /*
     * ENOENT may only mean that the kernel has yet to act on our reply to a lookup, with the old
     * attributes in it. Invalidating the name waits for that lookup to end.
     */
    if (inval->node && send_inval_inode(inval->fuse, inval->node, 0, 0) != -ENOENT)
        return;
    if (inval->dir)
        send_inval_entry(inval->fuse, inval->dir, inval->name);
    if (inval->node)
        send_inval_inode(inval->fuse, inval->node, 0, 0);
}

static void free_invalidation(struct work_item *job)
{
    free(CONTAINER_OF(job, struct invalidation, job));
}

static void queue_invalidation(struct daemon *daemon, const struct node *node,
                               const struct node *dir, const char *name)
{
    struct invalidation *inval = xzalloc(sizeof *inval + strlen(name) + 1);

    inval->job = (struct work_item){.run = send_invalidation, .done = free_invalidation};
    inval->fuse = daemon->fuse;
    inval->node = node ? id_of(node) : 0;
    inval->node_is_dir = node && S_ISDIR(node->type);
    inval->dir = dir ? id_of(dir) : 0;
    memcpy(inval->name, name, strlen(name) + 1);
    pool_submit(&daemon->notifier, &inval->job);
}

static bool kernel_may_know(const struct node *node)
{
    return node && (node->refs > 0 || node->id == ROOT_ID);
}

void invalidate_name(struct daemon *daemon, const struct node *dir, const char *name)
{
    if (kernel_may_know(dir))
        queue_invalidation(daemon, NULL, dir, name);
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
        node->kernel_cached.was_edited = true;
        if (!node->was_read && invalidate_attrs_now(daemon, node) == 0)
            return;
        node->was_read = false;
    }
    const struct node *dir = node_parent(node, &name);
    queue_invalidation(daemon, node, dir, name);
}

/* A worker's job, because the notifier may be waiting for a lock that this very request holds. */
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

static void queue_late_reply(fuse_req_t req, const struct node *node,
                             const struct late_reply *reply)
{
    struct late_reply *late = xmemdup(reply, sizeof *reply);

    late->job = (struct work_item){.run = drop_pages, .done = reply_late};
    late->fuse = daemon_of(req)->fuse;
    late->req = req;
    late->node = id_of(node);
    pool_submit(&daemon_of(req)->workers, &late->job);
}

void reply_attr_after_invalidate(fuse_req_t req, const struct node *node, const struct stat *st)
{
    queue_late_reply(req, node, &(struct late_reply){.st = *st});
}

void reply_write_after_invalidate(fuse_req_t req, const struct node *node, off_t offset,
                                  size_t count)
{
    queue_late_reply(req, node, &(struct late_reply){.offset = offset, .written = count});
}

uint64_t data_version(const struct stat *st)
{
    const int64_t parts[] = {st->st_size, st->st_mtim.tv_sec, st->st_mtim.tv_nsec,
                             st->st_ctim.tv_sec, st->st_ctim.tv_nsec};
    uint64_t version = 0;

    for (size_t i = 0; i < LENGTH(parts); i++)
        version = hash_number(version ^ (uint64_t)parts[i]);
    return version;
}

/* Whether the kernel may hold pages from before the last edit in the project. */
static bool has_stale_pages(const struct node *node, const struct stat *st)
{
    return node->was_read && node->origin && !node->in_upper &&
           node->kernel_cached.data_version != data_version(st);
}

bool cache_note_attrs(struct node *node, const struct stat *st)
{
    /* The new size counts only once whoever asked runs again, and a reader may come first. */
    if (node->kernel_cached.data_version && node->kernel_cached.size != st->st_size)
        node->kernel_cached.was_edited = true;
    node->kernel_cached.size = st->st_size;
    node->kernel_cached.largest_size = MAX(node->kernel_cached.largest_size, st->st_size);
    if (has_stale_pages(node, st))
        return false;
    node->kernel_cached.data_version = data_version(st);
    return true;
}

bool cache_must_drop_pages(struct node *node, const struct stat *st)
{
    /* Given another size, the kernel drops them by itself. */
    bool must = has_stale_pages(node, st) && st->st_size == node->kernel_cached.size;

    node->kernel_cached.data_version = data_version(st);
    if (must)
        node->was_read = false;
    return must;
}

/*
 * New bytes must not go with the old size. If the file has grown, the kernel asks for the size when
 * the reader gets to the old end; if it has shrunk, it goes by the short read. But it discards
 * either answer if it is notified after it has asked. So all invalidations for the edit go out
 * before this read is answered. They can only begin, as one that drops pages waits for this read's.
 *
 * For a file that has shrunk, it is this read's answer that would be discarded, and padded with
 * zeros. Failing the kernel's read-ahead makes it send a new read, unseen by the reader.
 */
int cache_validate(struct daemon *daemon, struct node *node, off_t size, off_t end, bool is_direct)
{
    bool may_be_padded = size < node->kernel_cached.largest_size && end > size && !is_direct;

    if (size == node->kernel_cached.size && !may_be_padded && !node->kernel_cached.was_edited)
        return 0;
    watch_drain(daemon);
    pool_wait_started(&daemon->notifier);
    invalidate_attrs_now(daemon, node);
    node->kernel_cached.was_edited = false;
    /* First pages must not pass for stale: invalidating them would discard the new size. */
    struct stat st;
    if (!node->was_read && node_stat(daemon->overlay, node, &st) == 0)
        node->kernel_cached.data_version = data_version(&st);
    if (!may_be_padded)
        return 0;
    node->kernel_cached.size = node->kernel_cached.largest_size = size;
    return -ESTALE;
}

/* A thread outside the mount's PID namespace has no number. */
static uint32_t current_thread(const struct daemon *daemon)
{
    const struct fuse_in_header *request = daemon->parking.current.message;

    return request->pid ? request->pid : ANYBODY;
}

void attr_race_note_requester(const struct daemon *daemon, struct node *node)
{
    uint32_t thread = current_thread(daemon);
    uint32_t earlier = node->kernel_cached.requester;

    node->kernel_cached.requester = earlier == NOBODY || earlier == thread ? thread : ANYBODY;
}

void attr_race_discard(struct daemon *daemon, struct node *node)
{
    uint32_t requester = node->kernel_cached.requester;

    node->kernel_cached.requester = NOBODY;
    if (requester == ANYBODY || (requester != NOBODY && requester != current_thread(daemon)))
        invalidate_attrs_now(daemon, node);
}
