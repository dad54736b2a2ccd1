/*
 * A write or a chown takes a file's set-id bits, unless it is root's. The kernel sees to that for
 * FUSE too, but for the two cases here.
 */
#pragma once

#include "daemon/daemon.h"
#include "overlay/view.h"

/* Adds the loss of a set-group-id bit that the kernel has spared because S_IXGRP is not set. */
int set_id_adjust(fuse_req_t req, struct node *node, struct attr_change *change);
/* Before a write to a written file that skips the page cache. */
int set_id_drop(fuse_req_t req, struct node *node);
