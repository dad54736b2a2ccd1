/*
 * The mounts of a spec that gymfs serves. init mounts them, and gym starts a daemon for each, on
 * the host and out of the sandbox's reach. The functions log their failures.
 */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

/* A session inside the run's own, for a git directory or a kept directory, with its own quota. */
struct inner_session {
    struct session *session; /* locked; NULL until it is started */
    const char *path;        /* where the command has it */
    size_t earlier_quota_hits;
};

struct view_daemon {
    int pidfd;
    enum mount_kind kind;
    bool serves_joiners; /* so the daemon may outlive this command */
};

DEFINE_VEC(view_daemon_vec, struct view_daemon);

struct gymfs_mounts {
    const struct sandbox_spec *spec;
    const struct session *session;
    bool user_is_root; /* the views are mounted in a user namespace that calls the user 0 */
    bool has_joined;   /* the session was running before this command */

    /* The rest starts as zeros. */
    struct inner_session git;
    struct inner_session home;
    struct inner_session parent;
    struct view_daemon_vec daemons;
    int exits; /* readable once a daemon has exited */
};

/* Starts the sessions of the kept directories. gymfs_mounts_end() follows in any case. */
int gymfs_mounts_begin(struct gymfs_mounts *views);
/* Serves a view or a kept directory on `fd`, which is /dev/fuse. */
int gymfs_mounts_serve(struct gymfs_mounts *views, const struct mount *mount, int fd);
/* Makes `exits` tell of a daemon, which another gym may have started. `pidfd` may be -1. */
int gymfs_mounts_watch(const struct gymfs_mounts *views, int pidfd);
/* Waits for the daemons to exit, except those that `serve_on`. Fails unless all ended well. */
int gymfs_mounts_end(struct gymfs_mounts *views, bool serve_on);
/* Waits for a daemon to exit, once the sandbox is gone. It may be the child of another gym. */
void gymfs_wait(int pidfd);
/* Waits a little for the session in `dir`: a daemon frees that a moment after its view is gone. */
void gymfs_await_unlock(const char *dir);

/* For init: opens /dev/fuse. */
int open_fuse_device(void);
/* Whether a call in a view failed because its daemon has given up, and has said why. */
bool gymfs_has_failed(int error);
/* For init: goes to the start directory. */
int enter_start_dir(const char *dir);
