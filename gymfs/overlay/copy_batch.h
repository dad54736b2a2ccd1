/*
 * Many copy-ups for the price of one wait for the disk. No copy is published before its bytes are
 * synced, or a power cut could leave an empty file in place of the project's.
 */
#pragma once

#include "overlay/node.h"

/* Copies a held node's contents into work/. The view stays as it is, and no base is kept. */
int copy_batch_add(struct overlay *overlay, struct node *node);
/*
 * Syncs and publishes all that was added. Call it before the next request is served, even after
 * a failure. -ESTALE if all that went wrong is that the host removed an original.
 */
int copy_batch_publish(struct overlay *overlay);
