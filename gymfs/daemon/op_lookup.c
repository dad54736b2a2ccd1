/* How the kernel learns of nodes, asks about them, and forgets them. */
#include "daemon/cache_validate.h"
#include "daemon/invalidate.h"
#include "daemon/operations.h"
#include "daemon/reply.h"
#include "overlay/view.h"

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct node *dir = node_of(req, parent);
    struct node *node;
    struct stat st;
    int r = view_lookup(daemon_of(req)->overlay, dir, name, &node, &st);

    if (r == 0)
        reply_entry(req, dir, node, &st, NULL);
    else if (r == -ENOENT) /* unlike an error, an entry without a node is cached */
        fuse_reply_entry(req, &(struct fuse_entry_param){.entry_timeout = name_timeout(dir)});
    else
        reply_result(req, r);
}

static void on_getattr(fuse_req_t req, fuse_ino_t id, UNUSED struct fuse_file_info *file)
{
    struct node *node = node_of(req, id);
    struct stat st;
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

static void forget(fuse_req_t req, fuse_ino_t id, uint64_t count)
{
    struct node *node = node_of(req, id);

    if (S_ISDIR(node->type))
        listings_drop(daemon_of(req), node);
    node_unref(daemon_of(req)->overlay, node, count);
}

static void on_forget(fuse_req_t req, fuse_ino_t id, uint64_t count)
{
    forget(req, id, count);
    fuse_reply_none(req);
}

static void on_forget_multi(fuse_req_t req, size_t count, struct fuse_forget_data *forgets)
{
    for (size_t i = 0; i < count; i++)
        forget(req, forgets[i].ino, forgets[i].nlookup);
    fuse_reply_none(req);
}

void add_lookup_operations(struct fuse_lowlevel_ops *ops)
{
    ops->lookup = on_lookup;
    ops->getattr = on_getattr;
    ops->forget = on_forget;
    ops->forget_multi = on_forget_multi;
}
