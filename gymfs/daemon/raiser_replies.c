#include "daemon/raiser_replies.h"

#include "daemon/reply.h"

#include <string.h>

/* The event that the caller is raising, or NULL. */
static struct queued_event *current_event(const struct daemon *daemon)
{
    const struct view_events *events = &daemon->events;

    return events->caller && events->caller == events->busy && !events->first->is_done
               ? events->first
               : NULL;
}

static bool is_same_name(struct view_name a, struct view_name b)
{
    return a.dir == b.dir && (!a.dir || strcmp(a.name, b.name) == 0);
}

/* Whoever has a removed file open goes on with the size that the kernel has. */
static struct stat stat_of_gone(const struct daemon *daemon, struct node *node)
{
    const struct overlay *overlay = daemon->overlay;
    struct stat st = {.st_mode = node->type | S_IRWXU,
                      .st_ino = node->ino,
                      .st_size = node->kernel_cached.size,
                      .st_uid = overlay->uid,
                      .st_gid = overlay->gid};
    struct stat real;

    if (node_stat(daemon->overlay, node, &real) == 0)
        st = real;
    st = stat_for_kernel(daemon, node, &st);
    st.st_nlink = S_ISDIR(node->type) ? 2 : 1;
    return st;
}

/* Without a node, the answer is that there is no such name. */
static void reply_uncached(fuse_req_t req, const struct node *dir, struct node *node)
{
    struct daemon *daemon = daemon_of(req);
    struct fuse_entry_param entry = {0};
    struct stat st;

    if (!node) {
        reply_result(req, -ENOENT);
        return;
    }
    if (node_stat(daemon->overlay, node_ref(node), &st) == 0 && !node->unlinked)
        entry = entry_for_kernel(daemon, dir, node, &st);
    else
        entry = (struct fuse_entry_param){.ino = id_of(node), .attr = stat_of_gone(daemon, node)};
    entry.entry_timeout = 0;
    if (fuse_reply_entry(req, &entry) < 0)
        node_unref(daemon->overlay, node, 1);
}

/* The kernel marks what it removes as dead, so that must be a node that has left the view. */
static struct node *if_unlinked(struct node *node)
{
    return node && node->unlinked ? node : NULL;
}

static struct node *pathless_dir(const struct view_event *event, const char *name)
{
    if (strcmp(name, FROM_DIR_NAME) == 0)
        return if_unlinked(event->from.dir);
    return strcmp(name, TO_DIR_NAME) == 0 ? if_unlinked(event->to.dir) : NULL;
}

bool raiser_reply_lookup(fuse_req_t req, struct view_name at)
{
    struct queued_event *queued = current_event(daemon_of(req));

    if (!queued)
        return false;
    const struct view_event *event = &queued->event;
    struct node *dir = at.dir->id == ROOT_ID ? pathless_dir(event, at.name) : NULL;
    if (dir) {
        reply_uncached(req, at.dir, dir);
    } else if (is_same_name(at, event->from)) {
        queued->from_was_looked_up = true;
        reply_uncached(req, at.dir,
                       event->action == RAISE_RENAME ? event->node : if_unlinked(event->node));
    } else if (is_same_name(at, event->to)) {
        queued->to_was_looked_up = true;
        reply_uncached(req, at.dir, if_unlinked(event->replaced));
    } else {
        return false;
    }
    return true;
}

bool raiser_reply_attr(fuse_req_t req, struct node *node)
{
    struct daemon *daemon = daemon_of(req);
    struct stat st;

    if (!daemon->events.caller)
        return false;
    if (node_stat(daemon->overlay, node, &st) == 0 && !node->unlinked) {
        reply_attr(req, node, &st);
        return true;
    }
    st = stat_of_gone(daemon, node);
    fuse_reply_attr(req, &st, 0);
    return true;
}

bool raiser_reply_creation(fuse_req_t req, struct view_name at)
{
    struct queued_event *queued = current_event(daemon_of(req));

    if (!daemon_of(req)->events.caller)
        return false;
    bool matches =
        queued && queued->event.action == RAISE_CREATION && is_same_name(at, queued->event.to);
    if (matches)
        queued->is_done = true;
    reply_uncached(req, at.dir, matches ? queued->event.node : NULL);
    return true;
}

/*
 * A name that the kernel has taken from its cache may stand for a node that is still in the view.
 */
bool raiser_reply_departure(fuse_req_t req, struct view_name from, struct view_name to)
{
    struct queued_event *queued = current_event(daemon_of(req));

    if (!daemon_of(req)->events.caller)
        return false;
    bool matches = queued && is_same_name(from, queued->event.from) &&
                   is_same_name(to, queued->event.to) && queued->from_was_looked_up &&
                   (!to.dir || queued->to_was_looked_up);
    if (matches)
        queued->is_done = true;
    reply_result(req, matches ? 0 : -EBUSY);
    return true;
}
