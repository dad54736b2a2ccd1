/*
 * A helper process's hold on a mounted view. The view's daemon cannot exit while anyone has the
 * view open, so the helper watches for the view's end, and then lets go.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <sys/types.h>

struct held_mount {
    int fd;            /* O_PATH; negative if the mount could not be held */
    struct pollfd end; /* the pidfd of the sandbox's init, or the mount table */
};

/* Holds a copy of a mount on the host, so that the mount itself does not become busy. */
struct held_mount held_mount_copy(const char *mountpoint);
/* Holds a sandbox's view until `init` exits. `view_fd` stays the caller's. */
struct held_mount held_mount_of_sandbox(int view_fd, pid_t init);
/* Call when `end` has an event. Returns whether the view is to be let go. */
bool held_mount_has_ended(const struct held_mount *mount);
/*
 * Returns true in a helper that nobody has to reap, and that shows as `name`. It has no descriptors
 * but the mount's and these two, which may be -1. The caller's hold on the mount is closed.
 */
bool held_mount_fork(struct held_mount *mount, const char *name, int one, int other);
