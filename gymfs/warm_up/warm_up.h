/*
 * Lists a new view's directories in the background, so that the kernel knows every name and its
 * attributes before the first `git status` asks for them one at a time.
 *
 * The walk is a process of its own: a thread of the daemon that waits for the daemon could never be
 * killed. It only reads names, gives way to work on files, and ends by itself. If it cannot start,
 * that costs speed and nothing else, so nothing is reported.
 */
#pragma once

#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/types.h>

/* Counts of the requests that a view has had, without ioctls. */
struct view_activity {
    uint64_t all;
    uint64_t work; /* reads and changes of files, which the walk neither causes nor saves */
    uint64_t lookups;
};

/* This ioctl works on any directory of a view. */
#define VIEW_IOC_ACTIVITY _IOR('g', 0xfa, struct view_activity)

/* Warms a view on the host, whose daemon need not serve yet. The mount does not become busy. */
void warm_up_mount(const char *project, const char *mountpoint);
/* Warms a view in a sandbox. The walk ends with `init`, and does not begin if that ends at once. */
void warm_up_sandbox(const char *project, int view_fd, pid_t init);
