/* The requests that the daemon serves. Each file fills in its own part of the table. */
#pragma once

#include "daemon/daemon.h"

struct fuse_lowlevel_ops daemon_operations(const struct daemon_options *options);

void add_lookup_operations(struct fuse_lowlevel_ops *ops);
void add_readdir_operations(struct fuse_lowlevel_ops *ops);
void add_name_operations(struct fuse_lowlevel_ops *ops);
void add_setattr_operations(struct fuse_lowlevel_ops *ops);
void add_read_operations(struct fuse_lowlevel_ops *ops);
void add_write_operations(struct fuse_lowlevel_ops *ops);
void add_sync_operations(struct fuse_lowlevel_ops *ops);
void add_statfs_operations(struct fuse_lowlevel_ops *ops);
void add_xattr_operations(struct fuse_lowlevel_ops *ops);

/* Drops the directory's half-read listing, or with NULL all of them. */
void listings_drop(struct daemon *daemon, const struct node *dir);

/* The file handle of a file whose writes bypass the kernel's page cache. All others have 0. */
enum {
    DIRECT_HANDLE = 1
};
