/* The table of FUSE operations, and the daemon's life around daemon_run(). */
#include "daemon/daemon.h"

#include "daemon/operations.h"
#include "lib/alloc.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/process.h"

#include <fcntl.h>
#include <signal.h>

static void op_init(UNUSED void *daemon, struct fuse_conn_info *conn)
{
    conn->want |= conn->capable & FUSE_CAP_CACHE_SYMLINKS;
    conn->want &= ~(unsigned)(
        /* O_TRUNC would travel in the OPEN message that we decline, and be lost. */
        FUSE_CAP_ATOMIC_O_TRUNC |
        /*
         * Without OPEN, some kernels before 6.18.3 evict an inode whose read-ahead is under way.
         * An invalidation then waits for the eviction, and that for our answer.
         */
        FUSE_CAP_ASYNC_READ |
        /* We say when pages are stale. The kernel would also drop them after its own writes. */
        FUSE_CAP_AUTO_INVAL_DATA |
        /* Whoever lists a directory of a project is about to stat what is in it. */
        FUSE_CAP_READDIRPLUS_AUTO |
        /* The kernel clears set-id bits for us. */
        FUSE_CAP_HANDLE_KILLPRIV |
        /* Splicing is slower, and a parked request has to be in memory. */
        FUSE_CAP_SPLICE_READ);
#ifdef FUSE_CAP_OVER_IO_URING
    /* libfuse would call the handlers from threads of its own, if the environment asked for it. */
    fuse_unset_feature_flag(conn, FUSE_CAP_OVER_IO_URING);
#endif
    conn->max_background = 64;
    conn->congestion_threshold = 48;
}

/* After one ENOSYS the kernel opens and closes by itself, and keeps its caches while it does. */
static void decline(fuse_req_t req, UNUSED fuse_ino_t id, UNUSED struct fuse_file_info *file)
{
    fuse_reply_err(req, ENOSYS);
}

/* Locks are left out. The kernel then keeps them itself, on inodes that outlast a copy-up. */
static const struct fuse_lowlevel_ops OPERATIONS = {
    .init = op_init,
    .open = decline,
    .opendir = decline,
    .flush = decline,
    .lookup = op_lookup,
    .forget = op_forget,
    .forget_multi = op_forget_multi,
    .readdirplus = op_readdirplus,
    .create = op_create,
    .mknod = op_mknod,
    .mkdir = op_mkdir,
    .symlink = op_symlink,
    .link = op_link,
    .unlink = op_unlink,
    .rmdir = op_rmdir,
    .rename = op_rename,
    .getattr = op_getattr,
    .setattr = op_setattr,
    .getxattr = op_getxattr,
    .listxattr = op_listxattr,
    .setxattr = op_setxattr,
    .removexattr = op_removexattr,
    .read = op_read,
    .readlink = op_readlink,
    .lseek = op_lseek,
    .write = op_write,
    .fallocate = op_fallocate,
    .copy_file_range = op_copy_file_range,
    .fsync = op_fsync,
    .fsyncdir = op_fsync,
    .statfs = op_statfs,
    .ioctl = op_ioctl,
};

int daemon_new(struct session *session, const struct daemon_options *options,
               struct daemon **daemon)
{
    struct overlay *overlay;

    /* Unlinked files that are still open each cost a descriptor, on top of the bounded caches. */
    process_raise_fd_limit();
    umask(0); /* the kernel has applied the caller's umask */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int r = overlay_open(session, OVERLAY_WRITE, &overlay);
    if (r < 0)
        return r;
    *daemon = NEW(struct daemon, .options = *options, .overlay = overlay,
                  .allowance = limits_allowance(session->dir_fd, overlay->usage.bytes));
    return 0;
}

static int connect_fuse(struct daemon *daemon, const char *where, const char *options)
{
    struct fuse_args args = FUSE_ARGS_INIT(0, NULL);

    fuse_opt_add_arg(&args, "gymfs");
    fuse_opt_add_arg(&args, "-o");
    fuse_opt_add_arg(&args, options);
    daemon->fuse = fuse_session_new(&args, &OPERATIONS, sizeof OPERATIONS, daemon);
    fuse_opt_free_args(&args);
    return daemon->fuse && fuse_session_mount(daemon->fuse, where) == 0 ? 0 : -EIO;
}

int daemon_mount(struct daemon *daemon, struct mount_flags flags)
{
    AUTO_FREE char *options =
        view_mount_options(daemon->overlay->session->dir, flags.read_only, flags.allow_other);
    const char *mountpoint = daemon->options.mountpoint;
    int fd = checked(open("/dev/fuse", O_RDWR | O_CLOEXEC));

    if (fd == -ENOENT || fd == -ENODEV)
        return fail(fd, "/dev/fuse is missing; run `sudo modprobe fuse`, or start the container "
                        "with `--device /dev/fuse`");
    if (fd < 0)
        return fail_errno(fd,
                          "cannot open /dev/fuse (`sudo chmod 666 /dev/fuse` is the usual mode)");
    close(fd);
    int r = connect_fuse(daemon, mountpoint, options);
    if (r == 0)
        return 0;
    if (geteuid() == 0)
        return fail(r, "cannot mount on %s; in a container that takes CAP_SYS_ADMIN", mountpoint);
    return fail(r,
                "cannot mount on %s; that takes fusermount3 (package fuse3)%s, and a mount point "
                "that you can write to.%s",
                mountpoint, flags.allow_other ? ", `user_allow_other` in /etc/fuse.conf" : "",
                fusermount_confinement());
}

int daemon_attach(struct daemon *daemon, int fuse_fd)
{
    AUTO_FREE char *where = xasprintf("/dev/fd/%d", fuse_fd);
    int r = connect_fuse(daemon, where, "default_permissions");

    return r < 0 ? fail(r, "descriptor %d is not a FUSE connection", fuse_fd) : 0;
}

void daemon_free(struct daemon **daemon)
{
    struct daemon *old = TAKE_PTR(*daemon);

    if (!old)
        return;
    if (old->fuse) {
        fuse_session_unmount(old->fuse);
        fuse_session_destroy(old->fuse);
    }
    overlay_close(&old->overlay);
    free(old);
}
