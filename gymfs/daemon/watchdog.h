/*
 * A process that sees a killed daemon to its end.
 *
 * A thread that has the kernel drop pages waits for their locks, and no signal ends that wait. A
 * lock's holder may be waiting for an answer of ours. The kernel fails such requests once /dev/fuse
 * is closed, but that very thread keeps it open: after a kill, both would be stuck for good.
 *
 * So the watchdog sleeps until the daemon's first thread is dead, and then fails every request
 * until the others are dead too. Only a privileged process could abort the connection instead.
 */
#pragma once

#include "daemon/fuse.h"

#include <linux/fuse.h>

struct watchdog {
    pid_t pid;
    uint64_t *latest; /* shared: the number of the last request that the daemon read */
};

/* Call it before there is a second thread. watchdog_stop() follows in any case. */
int watchdog_start(struct watchdog *watchdog, struct fuse_session *fuse);
void watchdog_stop(struct watchdog *watchdog);

static inline void watchdog_note(struct watchdog *watchdog, const void *request)
{
    *watchdog->latest = ((const struct fuse_in_header *)request)->unique;
}
