#include "daemon/reply.h"

#include "daemon/kernel_cache.h"
#include "lib/io_error.h"
#include "overlay/view.h"

#include <sys/param.h>

#define FOREVER (365.0 * 24 * 60 * 60)
/* An edit through another hard link is reported only to that link's directory. */
#define LINKED_TIMEOUT 1.0
/* Tools and caches seldom change under a run, and are too many to watch. */
#define GRAFT_TIMEOUT 2.0

void reply_result(fuse_req_t req, int r)
{
    if (r == PARKED || (r == -ENOSPC && park_for_room(daemon_of(req))))
        fuse_reply_none(req);
    else
        fuse_reply_err(req, -r);
}

static double timeout_under(const struct lower *dir)
{
    if (dir && dir->graft.kind)
        return GRAFT_TIMEOUT;
    return dir && dir->watch == WATCH_FAILED ? UNWATCHED_TIMEOUT_MS / 1000.0 : FOREVER;
}

double name_timeout(const struct node *dir)
{
    return dir->pending_events > 0 ? 0 : timeout_under(dir->origin);
}

/*
 * Stale pages get a timeout of 0, so that a getattr follows and drops them. So does a link count
 * that may rest on a failed stat, which is why stat_for_kernel() comes first.
 */
static double attr_timeout(const struct daemon *daemon, struct node *node, const struct stat *st)
{
    attr_race_note_requester(daemon, node);
    if (!node->origin || node_is_written(node))
        return FOREVER;
    if (!cache_note_attrs(node, st) || io_error_since(daemon->parking.io_error_seq) < 0)
        return 0;
    double timeout = timeout_under(S_ISDIR(node->type) ? node->origin : node->origin->parent);
    return S_ISREG(node->type) && st->st_nlink > 1 ? MIN(timeout, LINKED_TIMEOUT) : timeout;
}

struct stat stat_for_kernel(const struct daemon *daemon, struct node *node, const struct stat *st)
{
    struct stat presented = *st;

    if (S_ISDIR(node->type) && !node->unlinked)
        presented.st_nlink = nlink_dir_count(daemon->overlay, node, st);
    if (daemon->options.squash_owner) {
        presented.st_uid = daemon->options.user_is_root ? 0 : daemon->overlay->uid;
        presented.st_gid = daemon->options.user_is_root ? 0 : daemon->overlay->gid;
    }
    return presented;
}

struct fuse_entry_param entry_for_kernel(const struct daemon *daemon, const struct node *dir,
                                         struct node *node, const struct stat *st)
{
    struct stat presented = stat_for_kernel(daemon, node, st);

    node->was_looked_up |= !daemon->events.caller;
    return (struct fuse_entry_param){
        .ino = id_of(node),
        .attr = presented,
        .attr_timeout = attr_timeout(daemon, node, st),
        .entry_timeout = node->is_new_dir && !node->was_looked_up ? 0 : name_timeout(dir),
    };
}

void reply_entry(fuse_req_t req, const struct node *dir, struct node *node, const struct stat *st,
                 const struct fuse_file_info *file)
{
    struct daemon *daemon = daemon_of(req);
    struct fuse_entry_param entry = entry_for_kernel(daemon, dir, node, st);

    if ((file ? fuse_reply_create(req, &entry, file) : fuse_reply_entry(req, &entry)) < 0)
        node_unref(daemon->overlay, node, 1);
}

void reply_attr(fuse_req_t req, struct node *node, const struct stat *st)
{
    struct stat presented = stat_for_kernel(daemon_of(req), node, st);

    fuse_reply_attr(req, &presented, attr_timeout(daemon_of(req), node, st));
}

void reply_attr_in_batch(fuse_req_t req, struct node *node, const struct stat *st)
{
    struct daemon *daemon = daemon_of(req);
    struct stat presented = stat_for_kernel(daemon, node, st);
    double timeout = attr_timeout(daemon, node, st);

    daemon->attr_batch[daemon->attr_batch_count++] = (struct attr_reply){req, presented, timeout};
    if (daemon->attr_batch_count == ATTR_BATCH_SIZE)
        attr_batch_send(daemon);
}

void attr_batch_send(struct daemon *daemon)
{
    for (size_t i = 0; i < daemon->attr_batch_count; i++) {
        const struct attr_reply *reply = &daemon->attr_batch[i];
        fuse_reply_attr(reply->req, &reply->st, reply->timeout);
    }
    daemon->attr_batch_count = 0;
}
