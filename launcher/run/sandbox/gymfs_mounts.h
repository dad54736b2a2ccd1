/* The mounts of a spec that gymfs serves: init mounts them, and gym starts a daemon for each. */
#pragma once

#include "lib/vec.h"
#include "run/sandbox/inner_session.h"
#include "run/spec/spec.h"

struct view_daemon {
    int pidfd;
    enum mount_kind kind;
    bool serves_joiners; /* so it may outlive this command */
};

DEFINE_VEC(view_daemon_vec, struct view_daemon);

/* The upper layer of an overlay that is kept (kept_overlay.h). */
struct view_upper {
    const struct mount *mount;
    int fd;
};

DEFINE_VEC(view_upper_vec, struct view_upper);

struct gymfs_mounts {
    const struct session *session;
    struct inner_session git;
    struct inner_session home;
    struct inner_session parent;
    struct view_daemon_vec daemons; /* struct view_daemon */
    struct view_upper_vec uppers;   /* struct view_upper */
    int exits;                      /* readable once a daemon has exited */
};

/* For gym. All but the first log their failures. */
int gymfs_mounts_begin(struct gymfs_mounts *views, const struct session *session);
/* Starts the sessions of the kept directories, where those are views. */
int gymfs_mounts_keep(struct gymfs_mounts *views, const struct sandbox_spec *spec);
/*
 * `mount` is a view, a kept directory or an overlay. In process mode the kernel serves an overlay,
 * and `fuse_fd` is its upper layer.
 */
int gymfs_mounts_serve(struct gymfs_mounts *views, const struct sandbox_spec *spec,
                       const struct mount *mount, int fuse_fd);
/* Makes `exits` tell of a daemon, which another gym may have started. `pidfd` may be -1. */
int gymfs_mounts_watch(const struct gymfs_mounts *views, int pidfd);
/* Whether this command has started the daemon of the project's view. */
bool gymfs_mounts_have_new_one(const struct gymfs_mounts *views);
/* Waits for the daemons to exit, but for views that `serve_on`. Fails unless all ended well. */
int gymfs_mounts_end(struct gymfs_mounts *views, bool serve_on);
/* After that, saves what was written to the overlays. */
int gymfs_mounts_save_overlays(struct gymfs_mounts *views, const struct sandbox_spec *spec);

/* Where a view goes that is mounted outside the sandbox. */
struct view_site {
    const char *place;
    bool allow_other;
    int channel; /* takes its descriptor to gym */
};

/*
 * For init. Mounts the spec's mount `number`, with mount(2) if that is allowed and else through
 * fusermount3. Logs its failures.
 */
int gymfs_mount_view(const struct sandbox_spec *spec, const struct session *session, size_t number,
                     struct view_site site);
/* Opens /dev/fuse. Logs its failures. */
int open_fuse_device(void);
/* Whether a call in a view failed because its daemon has given up, and has said why. */
bool gymfs_has_failed(int error);
/* Goes to the start directory. Logs its failures. */
int enter_start_dir(const char *dir);
