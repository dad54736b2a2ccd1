#include "daemon/operations.h"

#include "warm_up/warm_up.h"

static void on_init(UNUSED void *daemon, struct fuse_conn_info *conn)
{
    conn->want |= conn->capable & FUSE_CAP_CACHE_SYMLINKS;
    conn->want &= ~(unsigned)(
        /* O_TRUNC would travel in the OPEN message that we decline, and be lost. */
        FUSE_CAP_ATOMIC_O_TRUNC |
        /*
         * Without OPEN, some kernels before 6.18.3 evict an inode whose read-ahead is under way.
         * A notice then waits for the eviction, and that for our answer.
         */
        FUSE_CAP_ASYNC_READ |
        /* We say when pages are stale. The kernel would also drop them after its own writes. */
        FUSE_CAP_AUTO_INVAL_DATA |
        /* Whoever lists a directory of a project is about to stat what is in it. */
        FUSE_CAP_READDIRPLUS_AUTO |
        /* The kernel clears set-id bits for us. */
        FUSE_CAP_HANDLE_KILLPRIV |
        /* Slower, and a parked request has to be in memory. */
        FUSE_CAP_SPLICE_READ);
    conn->max_background = 64;
    conn->congestion_threshold = 48;
}

/* After one ENOSYS the kernel opens and closes by itself, and keeps its caches while it does. */
static void decline(fuse_req_t req, UNUSED fuse_ino_t id, UNUSED struct fuse_file_info *file)
{
    fuse_reply_err(req, ENOSYS);
}

static void on_ioctl(fuse_req_t req, UNUSED fuse_ino_t id, unsigned command, UNUSED void *argument,
                     UNUSED struct fuse_file_info *file, UNUSED unsigned flags,
                     UNUSED const void *in, UNUSED size_t in_size, UNUSED size_t out_size)
{
    struct view_activity activity = request_stats_activity(&daemon_of(req)->counts);

    if (command == VIEW_IOC_ACTIVITY)
        fuse_reply_ioctl(req, 0, &activity, sizeof activity);
    else
        fuse_reply_err(req, ENOSYS);
}

/* Locks are left out as well. The kernel then keeps them, on inodes that outlast a copy-up. */
struct fuse_lowlevel_ops daemon_operations(const struct daemon_options *options)
{
    struct fuse_lowlevel_ops ops = {
        .init = on_init,
        .open = decline,
        .opendir = decline,
        .flush = decline,
        .ioctl = on_ioctl,
    };

    add_lookup_operations(&ops);
    add_readdir_operations(&ops);
    add_name_operations(&ops);
    add_setattr_operations(&ops);
    add_read_operations(&ops);
    add_write_operations(&ops);
    add_sync_operations(&ops);
    add_statfs_operations(&ops);
    /* Opt-in, because the kernel then asks for security.capability before every write. */
    if (options->xattrs)
        add_xattr_operations(&ops);
    return ops;
}
