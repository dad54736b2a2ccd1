/* The handlers of FUSE requests, by file. daemon.c has their table. */
#pragma once

#include "daemon/daemon.h"

/* The handle of a file whose writes bypass the kernel's page cache. All others have 0. */
enum {
    DIRECT_HANDLE = 1
};

/* Declares op_NAME() with the type that libfuse gives the operation NAME. */
#define OPERATION(name) __typeof__(*((struct fuse_lowlevel_ops *)0)->name) op_##name

/* op_lookup.c */
OPERATION(lookup);
OPERATION(forget);
OPERATION(forget_multi);
OPERATION(readdirplus);
/* Drops the directory's half-read listing, or with NULL those of all directories. */
void listings_drop(struct daemon *daemon, const struct node *dir);

/* op_names.c */
OPERATION(create);
OPERATION(mknod);
OPERATION(mkdir);
OPERATION(symlink);
OPERATION(link);
OPERATION(unlink);
OPERATION(rmdir);
OPERATION(rename);

/* op_attrs.c */
OPERATION(getattr);
OPERATION(setattr);
OPERATION(getxattr);
OPERATION(listxattr);
OPERATION(setxattr);
OPERATION(removexattr);
/* Clears the set-id bits of a file in upper/, before a write that bypasses the page cache. */
int set_id_drop(fuse_req_t req, struct node *node);

/* op_read.c */
OPERATION(read);
OPERATION(readlink);
OPERATION(lseek);

/* op_write.c */
OPERATION(write);
OPERATION(fallocate);
OPERATION(copy_file_range);

OPERATION(fsync);  /* op_fsync.c */
OPERATION(statfs); /* quota.c */
OPERATION(ioctl);  /* request_stats.c */
