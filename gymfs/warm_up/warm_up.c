#include "warm_up/warm_up.h"

#include "lib/file.h"
#include "warm_up/walk.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

enum {
    SANDBOX_DELAY_MS = 50, /* so that a short command never meets the walk */
    POLL_MS = 10,
    MAX_PAUSED_POLLS = 3000,
    IDLE_POLLS = 30, /* a compiler is silent for a while with each file, and no less busy */
    LOOKUPS_TO_RESUME = 100,
    NO_DESCRIPTOR = 255,
};

struct warm_up {
    int view_fd;
    /* Signals the end of the view: the pidfd of the sandbox's init, or the mount table. */
    struct pollfd view_events;
    int delay_ms;
    struct view_activity activity;
    int paused_polls;
};

static bool is_mounted(const struct warm_up *warm_up)
{
    AUTO_BUF struct buf table = {0};
    struct stat st;
    char device[32];

    if (fstat(warm_up->view_fd, &st) < 0 || read_back(warm_up->view_events.fd, &table) < 0)
        return false;
    snprintf(device, sizeof device, " %u:%u ", major(st.st_dev), minor(st.st_dev));
    return strstr(table.data, device);
}

/* The daemon cannot exit while the walk has the view open, so the view's end cuts a wait short. */
static bool view_exists_after(const struct warm_up *warm_up, int wait_ms)
{
    struct pollfd view_events = warm_up->view_events;

    if (poll(&view_events, 1, wait_ms) == 0)
        return true;
    return view_events.events == POLLPRI && is_mounted(warm_up);
}

static bool poll_activity(struct warm_up *warm_up, int wait_ms)
{
    return view_exists_after(warm_up, wait_ms) &&
           ioctl(warm_up->view_fd, VIEW_IOC_ACTIVITY, &warm_up->activity) == 0;
}

/* Waits until the view is idle, or gets a run of lookups, which the walk can speed up. */
static bool wait_until_idle(struct warm_up *warm_up)
{
    struct view_activity at_last_work = warm_up->activity;

    for (int idle_polls = 0; idle_polls < IDLE_POLLS;) {
        uint64_t all_before = warm_up->activity.all;
        if (++warm_up->paused_polls > MAX_PAUSED_POLLS || !poll_activity(warm_up, POLL_MS))
            return false;
        if (warm_up->activity.work != at_last_work.work)
            at_last_work = warm_up->activity;
        if (warm_up->activity.lookups - at_last_work.lookups >= LOOKUPS_TO_RESUME)
            break;
        idle_polls = warm_up->activity.all == all_before ? idle_polls + 1 : 0;
    }
    return true;
}

static void warm_up_main(struct warm_up *warm_up, const char *project)
{
    AUTO_CLOSE int path_fd = warm_up->view_fd;

    if (chdir("/") < 0 || !view_exists_after(warm_up, warm_up->delay_ms))
        return;
    AUTO_CLOSE int project_fd = open(project, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int view_fd = open_beneath(path_fd, "", O_RDONLY | O_DIRECTORY, 0);
    warm_up->view_fd = view_fd;
    if (project_fd < 0 || view_fd < 0 || !poll_activity(warm_up, 0))
        return;
    struct walk *walk = walk_start(view_fd, project_fd);
    for (bool goes_on = true; goes_on && !walk_is_over(walk);) {
        uint64_t work_before = warm_up->activity.work;
        goes_on = poll_activity(warm_up, POLL_MS);
        if (goes_on && warm_up->activity.work != work_before) {
            walk_set_paused(walk, true);
            goes_on = wait_until_idle(warm_up);
            walk_set_paused(walk, !goes_on);
        }
    }
    walk_stop(walk);
}

/* The walk runs in a grandchild, which the caller does not have to reap. */
static void start(struct warm_up *warm_up, const char *project)
{
    pid_t child = warm_up->view_fd < 0 || warm_up->view_events.fd < 0 ? -1 : fork();

    if (child == 0) {
        /* Nothing may wait for the child: the session's lock, /dev/fuse, or a caller's pipe. */
        sigset_t none;
        close_all_but(0, (int[]){warm_up->view_fd, warm_up->view_events.fd}, 2);
        setsid();
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        prctl(PR_SET_NAME, "gym-warm-up");
        if (fork() == 0)
            warm_up_main(warm_up, project);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
}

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

void warm_up_mount(const char *project, const char *mountpoint)
{
    AUTO_CLOSE int table = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int copy = copy_mount(mountpoint);

    if (copy < 0)
        copy = copy_mount_as_user(mountpoint);
    start(&(struct warm_up){.view_fd = copy, .view_events = {.fd = table, .events = POLLPRI}},
          project);
}

void warm_up_sandbox(const char *project, int view_fd, pid_t init)
{
    AUTO_CLOSE int pidfd = pidfd_open(init, 0);

    start(&(struct warm_up){view_fd, {.fd = pidfd, .events = POLLIN}, .delay_ms = SANDBOX_DELAY_MS},
          project);
}
