/*
 * The daemon's state. One thread serves all requests and owns everything here, so there are no
 * locks. Whatever could block goes to a pool as a job that touches none of it.
 *
 * The aim is that the kernel never has to ask twice: it may cache names, attributes, listings and
 * pages for as long as it likes, and is told when the host changes the project (watch.h).
 */
#pragma once

#include "daemon/attr_batch.h"
#include "daemon/fuse.h"
#include "daemon/park.h"
#include "daemon/request_stats.h"
#include "daemon/thread_pool.h"
#include "overlay/node.h"

struct daemon_options {
    const char *mountpoint; /* NULL for a mount in a sandbox */
    bool xattrs;
    /* Shows every file as the user's: a user namespace has no number for anyone else. */
    bool squash_owner;
    /* With that: the view was mounted in a user namespace whose number for the user is 0. */
    bool user_is_root;
    bool unwatched; /* short timeouts stand in for inotify (watch.h) */
};

enum {
    OPEN_LISTINGS = 64
};

struct daemon {
    struct daemon_options options;
    struct overlay *overlay;
    struct fuse_session *fuse;

    struct pool workers;
    struct pool notifier; /* one thread, so its jobs run in order */
    struct parking parking;
    struct attr_batch attr_batch;
    struct listing *listings[OPEN_LISTINGS];
    struct request_stats counts;

    int inotify_fd;
    struct table watches; /* id map of lower paths, by watch descriptor */
    bool lacks_watches;
    bool way_is_watched;  /* the directories above the project */
    bool project_is_gone; /* and the user has been told */

    uint64_t synced_writes; /* the journal's count of writes when it was last synced */
    bool session_is_synced;
};

static inline struct daemon *daemon_of(fuse_req_t req)
{
    return fuse_req_userdata(req);
}

/* The kernel's id for a node is its address, which the kernel's references keep valid. */
static inline struct node *node_of(fuse_req_t req, fuse_ino_t id)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return id == FUSE_ROOT_ID ? daemon_of(req)->overlay->root : (struct node *)(uintptr_t)id;
}

static inline fuse_ino_t id_of(const struct node *node)
{
    return node->id == ROOT_ID ? FUSE_ROOT_ID : (uintptr_t)node;
}
