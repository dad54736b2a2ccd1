/* A daemon's life around daemon_run(). Each of these logs its failures. */
#pragma once

#include "daemon/daemon.h"

#define AUTO_DAEMON AUTO(daemon_release)

struct mount_flags {
    bool read_only;
    bool allow_other;
};

/* Loads the session, whose lock the caller holds. */
int daemon_new(struct session *session, const struct daemon_options *options,
               struct daemon **daemon);
/* Mounts the view at the options' mount point. */
int daemon_mount(struct daemon *daemon, struct mount_flags flags);
/* Takes over a /dev/fuse descriptor that someone else has mounted. */
int daemon_attach(struct daemon *daemon, int fuse_fd);
/* Unmounts what daemon_mount() mounted, and closes the overlay. */
void daemon_release(struct daemon **daemon);
