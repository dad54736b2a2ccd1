/* Replies to the kernel: what it is told about a node, and for how long it may cache that. */
#pragma once

#include "daemon/daemon.h"

/* Where no watch reports edits in the project, the kernel asks again after this long. */
enum {
    UNWATCHED_TIMEOUT_MS = 50
};

/* `r` is 0 or a negative errno. For PARKED, no reply is sent. */
void reply_result(fuse_req_t req, int r);
/* Passes the caller's reference to the kernel. With `file`, this is the reply to a create. */
void reply_entry(fuse_req_t req, const struct node *dir, struct node *node, const struct stat *st,
                 const struct fuse_file_info *file);
void reply_attr(fuse_req_t req, struct node *node, const struct stat *st);
/*
 * Queues the reply to a getattr. A read makes the kernel doubt a file's attributes, so a
 * `git status` after a search asks for them all again, from many threads. Waking a CPU for each
 * reply costs more than finding the answer; sent back to back, only the first reply wakes it. To
 * the kernel, a queued reply is no different from a caller that is slow to wake.
 */
void reply_attr_in_batch(fuse_req_t req, struct node *node, const struct stat *st);
/* Sends the queued replies. Call it before the daemon does anything else, or sleeps. */
void attr_batch_send(struct daemon *daemon);

/* For how many seconds the kernel may cache a name in `dir`, or its absence. */
double name_timeout(const struct node *dir);
struct stat stat_for_kernel(const struct daemon *daemon, struct node *node, const struct stat *st);
struct fuse_entry_param entry_for_kernel(const struct daemon *daemon, const struct node *dir,
                                         struct node *node, const struct stat *st);
