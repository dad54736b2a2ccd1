#include "daemon/reply.h"

#include "daemon/attr_race.h"
#include "daemon/cache_validate.h"
#include "lib/io_error.h"
#include "overlay/view.h"

#include <sys/param.h>

#define FOREVER (365.0 * 24 * 60 * 60)
/* An edit through a file's other name is reported to that name's directory, which may be anywhere.
 */
#define LINKED_TIMEOUT 1.0

void reply_result(fuse_req_t req, int r)
{
    if (r == PARKED)
        fuse_reply_none(req);
    else
        fuse_reply_err(req, -r);
}

static double timeout_under(const struct lower *dir)
{
    return dir && dir->watch == WATCH_FAILED ? UNWATCHED_TIMEOUT_MS / 1000.0 : FOREVER;
}

double name_timeout(const struct node *dir)
{
    return timeout_under(dir->origin);
}

/*
 * Stale pages get a timeout of 0, so that a getattr follows and drops them. So does a link count
 * that may rest on a failed look, which is why stat_for_kernel() comes first.
 */
static double attr_timeout(const struct daemon *daemon, struct node *node, const struct stat *st)
{
    attr_race_note_asker(daemon, node);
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

struct fuse_entry_param describe_entry(const struct daemon *daemon, const struct node *dir,
                                       struct node *node, const struct stat *st)
{
    struct stat presented = stat_for_kernel(daemon, node, st);

    return (struct fuse_entry_param){
        .ino = id_of(node),
        .attr = presented,
        .attr_timeout = attr_timeout(daemon, node, st),
        .entry_timeout = name_timeout(dir),
    };
}

void reply_entry(fuse_req_t req, const struct node *dir, struct node *node, const struct stat *st,
                 const struct fuse_file_info *file)
{
    struct daemon *daemon = daemon_of(req);
    struct fuse_entry_param entry = describe_entry(daemon, dir, node, st);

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

    attr_batch_add(&daemon->attr_batch,
                   &(struct attr_reply){req, presented, attr_timeout(daemon, node, st)});
}
