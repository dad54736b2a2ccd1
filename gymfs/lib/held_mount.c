#include "lib/held_mount.h"

#include "lib/file.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    NO_DESCRIPTOR = 255
};

static int copy_mount(const char *mountpoint)
{
    return open_tree(AT_FDCWD, mountpoint, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
}

/*
 * Holding the mount itself would make umount(8) fail. Copying it takes a privilege, which a child
 * has in namespaces of its own. It shares our descriptors, and exits with the new one's number.
 */
static int copy_mount_as_user(const char *mountpoint)
{
    long child =
        syscall(SYS_clone, CLONE_FILES | CLONE_NEWUSER | CLONE_NEWNS | SIGCHLD, 0, 0, 0, 0);
    int status;

    if (child == 0) {
        int fd = copy_mount(mountpoint);
        if (fd >= NO_DESCRIPTOR)
            close_fd(&fd);
        _exit(fd < 0 ? NO_DESCRIPTOR : fd);
    }
    if (child < 0 || waitpid((pid_t)child, &status, 0) < 0 || !WIFEXITED(status))
        return -1;
    return WEXITSTATUS(status) == NO_DESCRIPTOR ? -1 : WEXITSTATUS(status);
}

static struct held_mount hold(int fd, int end, short events)
{
    if (fd < 0 || end < 0) {
        close_fd(&fd);
        close_fd(&end);
    }
    return (struct held_mount){fd, {.fd = end, .events = events}};
}

struct held_mount held_mount_copy(const char *mountpoint)
{
    int table = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    int copy = copy_mount(mountpoint);

    return hold(copy < 0 ? copy_mount_as_user(mountpoint) : copy, table, POLLPRI);
}

struct held_mount held_mount_of_sandbox(int view_fd, pid_t init)
{
    return hold(fcntl(view_fd, F_DUPFD_CLOEXEC, 0), pidfd_open(init, 0), POLLIN);
}

bool held_mount_has_ended(const struct held_mount *mount)
{
    AUTO_BUF struct buf table = {0};
    struct statx st;
    char device[32];

    /* The daemon is not asked, as it may be paused. */
    if (mount->end.events != POLLPRI || read_back(mount->end.fd, &table) < 0 ||
        statx(mount->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &st) < 0)
        return true;
    snprintf(device, sizeof device, " %u:%u ", st.stx_dev_major, st.stx_dev_minor);
    return !table.data || !strstr(table.data, device);
}

bool held_mount_fork(struct held_mount *mount, const char *name, int one, int other)
{
    pid_t child = fork();

    if (child == 0) {
        /* Nothing may wait for the helper: the session's lock, /dev/fuse, or a caller's pipe. */
        sigset_t none;
        close_all_but(0, (int[]){mount->fd, mount->end.fd, one, other}, 4);
        setsid();
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        prctl(PR_SET_NAME, name);
        if (chdir("/") == 0 && fork() == 0)
            return true;
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    close_fd(&mount->fd);
    close_fd(&mount->end.fd);
    return false;
}
