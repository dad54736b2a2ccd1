/*
 * A process that sees a killed daemon to its end.
 *
 * A thread that has the kernel drop pages waits for their locks, and no signal ends that wait. A
 * lock's holder may be waiting for an answer of ours. The kernel fails such requests once /dev/fuse
 * is closed, but that very thread keeps it open: after a kill, both would be stuck for good.
 *
 * So the undertaker sleeps until the daemon's first thread is dead, and then fails every request
 * until the others are dead too. Only a privileged process could abort the connection instead.
 */
#pragma once

#include "daemon/fuse.h"

#include <linux/fuse.h>

struct undertaker {
    pid_t pid;
    uint64_t *latest; /* shared: the number of the last request that the daemon read */
};

/* Call it before there is a second thread. undertaker_dismiss() follows in any case. */
int undertaker_start(struct undertaker *undertaker, struct fuse_session *fuse);
void undertaker_dismiss(struct undertaker *undertaker);

static inline void undertaker_note(struct undertaker *undertaker, const void *request)
{
    *undertaker->latest = ((const struct fuse_in_header *)request)->unique;
}
