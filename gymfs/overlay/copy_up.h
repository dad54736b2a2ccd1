/*
 * Gives a file of the project contents of its own. The copy is made in work/, out of sight, and one
 * rename publishes it: until then, and after a kill or a failure, the view shows the old contents.
 *
 * It comes in three steps so that the slow one can run on another thread. The node may be renamed,
 * changed or removed meanwhile; only the last step decides where the copy goes.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/node.h"

struct copy_up {
    struct node *node;
    struct stat original;
    off_t length;      /* counted in the overlay's usage from the first step on */
    bool durable;      /* whether the second step syncs it */
    bool forgoes_base; /* for a copy that is made to keep the bytes, not to change them */
    int from;
    int to;
    int result;
    char staged[24];
};

/* Takes no more than the first `most` bytes, for a file that is about to be truncated. */
int copy_up_begin(struct overlay *overlay, struct node *node, off_t most, struct copy_up *copy);
/* Touches nothing but `copy`. */
void copy_up_run(struct copy_up *copy);
int copy_up_finish(struct overlay *overlay, struct copy_up *copy);

/* All three steps, for the whole file. For many files there is copy_batch.h. */
int copy_up_now(struct overlay *overlay, struct node *node);
