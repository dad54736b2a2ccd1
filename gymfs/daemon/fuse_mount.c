#include "daemon/fuse_mount.h"

#include "daemon/operations.h"
#include "lib/alloc.h"
#include "lib/log.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

/* Unlinked files that are still open each cost a descriptor, on top of the bounded caches. */
static void prepare_process(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    umask(0); /* the kernel has applied the caller's */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int daemon_new(struct session *session, const struct daemon_options *options,
               struct daemon **daemon)
{
    struct overlay *overlay;

    prepare_process();
    int r = overlay_open(session, OVERLAY_WRITE, &overlay);
    if (r < 0)
        return r;
    *daemon = xzalloc(sizeof **daemon);
    (*daemon)->options = *options;
    (*daemon)->overlay = overlay;
    return 0;
}

static int connect_to(struct daemon *daemon, const char *where, const char *mount_options)
{
    struct fuse_lowlevel_ops ops = daemon_operations(&daemon->options);
    struct fuse_args args = FUSE_ARGS_INIT(0, NULL);

    fuse_opt_add_arg(&args, "gymfs");
    fuse_opt_add_arg(&args, "-o");
    fuse_opt_add_arg(&args, mount_options);
    daemon->fuse = fuse_session_new(&args, &ops, sizeof ops, daemon);
    fuse_opt_free_args(&args);
    return daemon->fuse && fuse_session_mount(daemon->fuse, where) == 0 ? 0 : -EIO;
}

static int check_device(void)
{
    AUTO_CLOSE int fd = checked(open("/dev/fuse", O_RDWR | O_CLOEXEC));

    if (fd == -ENOENT || fd == -ENODEV)
        return fail(fd, "/dev/fuse is missing; run `sudo modprobe fuse`, or start the container "
                        "with `--device /dev/fuse`");
    if (fd < 0)
        return fail_errno(fd,
                          "cannot open /dev/fuse (`sudo chmod 666 /dev/fuse` is the usual mode)");
    return 0;
}

/* The lower path is the session's directory: that is how the other commands find it. */
static char *options_for(const struct daemon *daemon, struct mount_flags flags)
{
    AUTO_FREE char *lower = xasprintf("fsname=%s", daemon->overlay->session->dir);
    char *options = NULL;

    fuse_opt_add_opt(&options, "default_permissions,subtype=gymfs");
    fuse_opt_add_opt_escaped(&options, lower);
    if (flags.read_only)
        fuse_opt_add_opt(&options, "ro");
    if (flags.allow_other)
        fuse_opt_add_opt(&options, "allow_other");
    return allocated(options);
}

int daemon_mount(struct daemon *daemon, struct mount_flags flags)
{
    AUTO_FREE char *options = options_for(daemon, flags);
    const char *mountpoint = daemon->options.mountpoint;
    int r = check_device();

    if (r < 0)
        return r;
    r = connect_to(daemon, mountpoint, options);
    if (r == 0)
        return 0;
    if (geteuid() == 0)
        return fail(r, "cannot mount on %s; in a container that takes CAP_SYS_ADMIN", mountpoint);
    return fail(r,
                "cannot mount on %s; that takes fusermount3 (package fuse3)%s, and a mount point "
                "that you can write to",
                mountpoint, flags.allow_other ? ", `user_allow_other` in /etc/fuse.conf" : "");
}

int daemon_attach(struct daemon *daemon, int fuse_fd)
{
    AUTO_FREE char *where = xasprintf("/dev/fd/%d", fuse_fd);
    int r = connect_to(daemon, where, "default_permissions");

    return r < 0 ? fail(r, "descriptor %d is not a FUSE connection", fuse_fd) : 0;
}

void daemon_release(struct daemon **daemon)
{
    struct daemon *gone = TAKE_PTR(*daemon);

    if (!gone)
        return;
    if (gone->fuse) {
        fuse_session_unmount(gone->fuse);
        fuse_session_destroy(gone->fuse);
    }
    overlay_close(&gone->overlay);
    free(gone);
}
