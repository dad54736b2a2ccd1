/*
 * The daemon serves one view to the kernel through FUSE. One thread, the request thread, serves all
 * requests and owns everything here, so there are no locks. Whatever could block goes to a thread
 * pool, as a job that touches none of this state.
 *
 * The aim is that the kernel never has to ask twice. It may cache names, attributes, listings and
 * pages for as long as it likes, and is told when the user changes the project (project_watch.h).
 *
 * daemon.c has the table of operations, and loop.c reads the requests.
 */
#pragma once

#include "daemon/parked_requests.h"
#include "daemon/project_events.h"
#include "daemon/request_stats.h"
#include "daemon/thread_pool.h"
#include "overlay/node.h"

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

enum {
    ATTR_BATCH_SIZE = 16,
    OPEN_LISTINGS = 64,
};

struct daemon_options {
    const char *mountpoint; /* NULL for a mount in a sandbox */
    const char *command;    /* that the first writes are put down to in the history, or NULL */
    bool xattrs;            /* off by default: the kernel would ask for one before every write */
    /* Shows every file as the user's: a user namespace has no number for anyone else. */
    bool squash_owner;
    /* The view was mounted in a user namespace where the user is 0. Goes with `squash_owner`. */
    bool user_is_root;
    bool unwatched; /* short timeouts stand in for inotify (project_watch.h) */
};

struct attr_reply {
    fuse_req_t req;
    struct stat st;
    double timeout;
};

struct daemon {
    struct daemon_options options;
    struct overlay *overlay;
    struct fuse_session *fuse;

    struct pool workers;
    struct pool notifier; /* sends invalidations; it has one thread, so its jobs run in order */
    struct parking parking;
    size_t attr_batch_count;
    struct attr_reply attr_batch[ATTR_BATCH_SIZE]; /* see reply_attr_in_batch() */
    struct dir_listing *listings[OPEN_LISTINGS];
    struct request_stats stats;

    int inotify_fd;
    struct table watches; /* id map of lower paths, by watch descriptor */
    bool lacks_watches;
    struct buf ancestor_watches; /* ints: the watches on the directories above the project */
    bool ancestors_are_watched;  /* if not, the path of the project is polled */
    bool project_is_gone;        /* and the user has been told */
    time_t last_drain;           /* no event from before this time was lost */
    struct project_events project_events;
    struct view_events events;

    uint64_t allowance;      /* the bytes that ignored files may take by default */
    int64_t next_rules_read; /* see quota.c */

    uint64_t synced_writes; /* the journal's count of writes when it was last synced */
    bool session_is_synced;
};

#define AUTO_DAEMON AUTO(daemon_free)

struct mount_flags {
    bool read_only;
    bool allow_other;
};

/* Loads the session, whose lock the caller holds. Logs its failures. */
int daemon_new(struct session *session, const struct daemon_options *options,
               struct daemon **daemon);
/* Mounts the view at the options' mount point. Logs its failures. */
int daemon_mount(struct daemon *daemon, struct mount_flags flags);
/* Takes over a /dev/fuse descriptor that someone else has mounted. Logs its failures. */
int daemon_attach(struct daemon *daemon, int fuse_fd);
/* Serves until the mount is gone or a signal asks the daemon to stop. Logs its failures. */
int daemon_run(struct daemon *daemon);
/* Unmounts what daemon_mount() mounted, and closes the overlay. */
void daemon_free(struct daemon **daemon);

/* Takes one waiting connection to the control socket (session/control_client.h), and serves it. */
void control_accept(struct daemon *daemon, int listener);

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
