/* What stat() says of a node: its backing file's status, with the session's own on top. */
#pragma once

#include "overlay/node.h"

/*
 * A look at the origin has the effects of node_stat_origin(), so hold a reference. The link
 * count of a directory that falls through is its origin's; nlink_dir.h has the true one.
 */
int node_stat(struct overlay *overlay, struct node *node, struct stat *st);
/* The same for a node whose origin has just been seen. */
void node_stat_from(struct overlay *overlay, struct node *node, const struct lower_status *seen,
                    struct stat *st);

/* -ESTALE if the origin no longer holds the node's file. A plain node is then detached. */
int node_stat_origin(struct overlay *overlay, struct node *node, struct lower_status *seen);
/* The same, for a look that the caller took, with `result`. */
int node_check_origin(struct overlay *overlay, struct node *node, int result,
                      const struct lower_status *seen);

/* Makes the times that the node shows now its own, in `attrs`. */
int node_freeze_times(struct overlay *overlay, struct node *node, struct attrs *attrs);
/* Likewise mode, owner, times and number: all that it needs to go on without its origin. */
int node_freeze_all(struct overlay *overlay, struct node *node, struct attrs *attrs);
/* An inode number that no other node has had, for the node with this id. */
uint64_t fresh_ino(uint64_t id);
/*
 * The clock that stamps files runs up to a tick behind the one that we can read, and make(1)
 * compares the two kinds of time. So the file system tells the time.
 */
struct timespec file_clock(const struct overlay *overlay);
