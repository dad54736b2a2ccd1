/*
 * The watchdog is a process that lets a killed daemon finish dying.
 *
 * A thread that has the kernel drop pages waits for their locks, and no signal ends that wait. A
 * lock's holder may in turn be waiting for a reply from the daemon. The kernel fails such requests
 * once /dev/fuse is closed, but that very thread keeps it open: after a kill, both would be stuck
 * for good.
 *
 * So the watchdog sleeps until the daemon's first thread is dead, and then fails every request
 * until the others are dead too. Only a privileged process could abort the connection instead.
 */
#pragma once

#include "daemon/daemon.h"

struct watchdog {
    pid_t pid;
    /* Shared memory, where the daemon notes the id of each request that it reads. */
    uint64_t *latest;
};

/* Call before there is a second thread. Call watchdog_stop() even if this fails. */
int watchdog_start(struct watchdog *watchdog, struct fuse_session *fuse);
void watchdog_stop(struct watchdog *watchdog);
