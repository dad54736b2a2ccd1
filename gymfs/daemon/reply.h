/* What the kernel is told about a node, and for how long it may believe it. */
#pragma once

#include "daemon/daemon.h"

/* Where no watch reports the host's edits, the kernel asks again after this long. */
enum {
    UNWATCHED_TIMEOUT_MS = 50
};

/* 0, a negative errno, or PARKED. */
void reply_result(fuse_req_t req, int r);

double name_timeout(const struct node *dir);
struct fuse_entry_param describe_entry(const struct daemon *daemon, const struct node *dir,
                                       struct node *node, const struct stat *st);
/* Passes the caller's reference to the kernel. With `file`, this is the reply to a create. */
void reply_entry(fuse_req_t req, const struct node *dir, struct node *node, const struct stat *st,
                 const struct fuse_file_info *file);
void reply_attr(fuse_req_t req, struct node *node, const struct stat *st);
void reply_attr_in_batch(fuse_req_t req, struct node *node, const struct stat *st);
struct stat stat_for_kernel(const struct daemon *daemon, struct node *node, const struct stat *st);
