/*
 * A READ makes the kernel doubt a file's attributes, so a `git status` after a search asks for them
 * all again, from many threads. Waking a CPU for each answer costs more than finding the answer.
 * Sent back to back, the first wakes it and the rest find it awake.
 *
 * To the kernel, an answer that waits here is no different from a caller that is slow to wake.
 */
#pragma once

#include "daemon/fuse.h"

enum {
    ATTRS_IN_A_BATCH = 16
};

struct attr_reply {
    fuse_req_t req;
    struct stat st;
    double timeout;
};

struct attr_batch {
    size_t count;
    struct attr_reply replies[ATTRS_IN_A_BATCH];
};

void attr_batch_add(struct attr_batch *batch, const struct attr_reply *reply);
/* Due as soon as the daemon has anything else to do, or nothing. */
void attr_batch_send(struct attr_batch *batch);
