/* The mounts of a plan that gymfs serves: init mounts them, and gym starts a daemon for each. */
#pragma once

#include "run/sandbox/gitdir_session.h"
#include "run/spec/spec.h"

struct view_daemon {
    int pidfd;
    enum mount_kind kind;
    bool serves_guests; /* so it may outlive this command */
};

/* The upper layer of an overlay that is kept (kept_overlay.h). */
struct view_upper {
    const struct mount *mount;
    int fd;
};

struct views {
    const struct session *session;
    struct inner_session git;
    struct inner_session home;
    struct inner_session parent;
    struct vec daemons; /* struct view_daemon */
    struct vec uppers;  /* struct view_upper */
    int exits;          /* readable once a daemon has exited */
};

/* For gym. All but the first log their failures. */
int views_begin(struct views *views, const struct session *session);
/* Starts the sessions of the kept directories, where those are views. */
int views_keep(struct views *views, const struct plan *plan);
/*
 * `mount` is a view, a kept directory or an overlay. In process mode the kernel serves an overlay,
 * and `fuse_fd` is its upper layer.
 */
int views_serve(struct views *views, const struct plan *plan, const struct mount *mount,
                int fuse_fd);
/* Makes `exits` tell of a daemon, which another gym may have started. `pidfd` may be -1. */
int views_watch(const struct views *views, int pidfd);
/* Whether this command has started the daemon of the project's view. */
bool views_have_new_one(const struct views *views);
/* Waits for the daemons to exit, but for views that `serve_on`. Fails unless all ended well. */
int views_end(struct views *views, bool serve_on);
/* After that, saves what was written to the overlays. */
int views_save_overlays(struct views *views, const struct plan *plan);

/* Where a view goes that is mounted outside the sandbox. */
struct view_site {
    const char *place;
    bool allow_other;
    int channel; /* takes its descriptor to gym */
};

/*
 * For init. Mounts the plan's mount `number`, with mount(2) if that is allowed and else through
 * fusermount3. Logs its failures.
 */
int views_mount(const struct plan *plan, const struct session *session, size_t number,
                struct view_site site);
/* Opens /dev/fuse. Logs its failures. */
int views_open_device(void);
/* Whether a call in a view failed because its daemon has given up, and has said why. */
bool views_daemon_is_gone(int error);
/* Goes to the start directory. Logs its failures. */
int views_enter(const char *dir);
