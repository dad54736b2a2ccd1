/*
 * The kernel raises an inotify event only for a system call that succeeds on the watched file
 * system, and FUSE has no way to ask for one. So the *raiser* repeats on the view what has happened
 * to it from outside, and the daemon answers those calls as done, without a change.
 *
 * The raiser is a process of its own: a thread of the daemon that waited for the daemon could never
 * be killed. If it cannot start, watchers get no such events, and nothing is reported.
 *
 * It sends the "raise" request to the control socket. After the reply it sends its thread id as the
 * view's requests bear it, as a uint32_t. From then on it gets one call at a time, and answers each
 * with one byte. It closes the connection only by exiting.
 */
#pragma once

#include "session/session.h"

#include <limits.h>
#include <stdint.h>
#include <sys/ioctl.h>

struct view_identity {
    uint32_t caller; /* 0 if the caller is outside the PID namespace of the mount */
    uint32_t daemon;
};

/* This ioctl works on any directory of a view. */
#define VIEW_IOC_IDENTITY _IOR('g', 0xfb, struct view_identity)

enum raiser_action {
    RAISE_CREATION,
    RAISE_REMOVAL,
    RAISE_RENAME,
    RAISE_CHANGES,
};

struct raiser_call {
    enum raiser_action action;
    uint32_t changes; /* IN_MODIFY, IN_ATTRIB and IN_CLOSE_WRITE, for RAISE_CHANGES */
    bool is_dir;
    char from[PATH_MAX]; /* the paths are from the view's top */
    char to[PATH_MAX];
};

/* Starts a raiser for a view on the host, whose daemon need not serve yet. */
void raiser_start_on_host(const struct session *session, const char *mountpoint);
/*
 * Starts a raiser that ends with `init`. Unless it is -1, `user_namespace` is the one that may
 * enter the view. Both descriptors stay the caller's.
 */
void raiser_start_for_sandbox(const struct session *session, int view_fd, int user_namespace,
                              pid_t init);
