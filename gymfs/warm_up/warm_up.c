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
    HEAD_START_MS = 50, /* of a sandbox's command */
    NAP_MS = 10,
    MAX_NAPS = 3000,
    NAPS_OF_CALM = 30, /* a compiler is silent for a while with each file, and no less busy */
    LOOKUPS_IN_A_STORM = 100,
    NO_DESCRIPTOR = 255,
};

struct walker {
    int view_fd;
    /* A process's descriptor, or the mount table with POLLPRI. */
    struct pollfd news;
    int head_start_ms;
    struct view_activity seen;
    int naps;
};

static bool is_mounted(const struct walker *walker)
{
    AUTO_BUF struct buf table = {0};
    struct stat st;
    char device[32];

    if (fstat(walker->view_fd, &st) < 0 || read_back(walker->news.fd, &table) < 0)
        return false;
    snprintf(device, sizeof device, " %u:%u ", major(st.st_dev), minor(st.st_dev));
    return strstr(table.data, device);
}

/* The daemon cannot end while the walker holds the view, so a wait ends at once with the news. */
static bool is_wanted_after(const struct walker *walker, int wait_ms)
{
    struct pollfd news = walker->news;

    if (poll(&news, 1, wait_ms) == 0)
        return true;
    return news.events == POLLPRI && is_mounted(walker);
}

static bool look_after(struct walker *walker, int wait_ms)
{
    return is_wanted_after(walker, wait_ms) &&
           ioctl(walker->view_fd, VIEW_IOC_ACTIVITY, &walker->seen) == 0;
}

/* Until the view is calm, or somebody asks for one name after another, which the walk spares. */
static bool sit_out_work(struct walker *walker)
{
    struct view_activity at_last_work = walker->seen;

    for (int calm_naps = 0; calm_naps < NAPS_OF_CALM;) {
        uint64_t all_before = walker->seen.all;
        if (++walker->naps > MAX_NAPS || !look_after(walker, NAP_MS))
            return false;
        if (walker->seen.work != at_last_work.work)
            at_last_work = walker->seen;
        if (walker->seen.lookups - at_last_work.lookups >= LOOKUPS_IN_A_STORM)
            break;
        calm_naps = walker->seen.all == all_before ? calm_naps + 1 : 0;
    }
    return true;
}

static void pace(struct walker *walker, struct walk *walk)
{
    for (bool is_wanted = true; is_wanted && !walk_is_over(walk);) {
        uint64_t work_before = walker->seen.work;
        is_wanted = look_after(walker, NAP_MS);
        if (is_wanted && walker->seen.work != work_before) {
            walk_set_paused(walk, true);
            is_wanted = sit_out_work(walker);
            walk_set_paused(walk, !is_wanted);
        }
    }
}

/* Nothing may wait for this process: not the session's lock, /dev/fuse, nor a caller's pipe. */
static void leave_parent(int one, int other)
{
    sigset_t none;

    close_all_but(0, (int[]){one, other}, 2);
    setsid();
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_NAME, "gym-warm-up");
}

static void live(struct walker *walker, const char *project)
{
    AUTO_CLOSE int place = walker->view_fd;

    if (chdir("/") < 0 || !is_wanted_after(walker, walker->head_start_ms))
        return;
    AUTO_CLOSE int project_fd = open(project, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int view_fd = open_beneath(place, "", O_RDONLY | O_DIRECTORY, 0);
    walker->view_fd = view_fd;
    if (project_fd < 0 || view_fd < 0 || !look_after(walker, 0))
        return;
    struct walk *walk = walk_start(view_fd, project_fd);
    pace(walker, walk);
    walk_stop(walk);
}

/* As a grandchild, which nobody here has to wait for. */
static void start(struct walker *walker, const char *project)
{
    pid_t child = walker->view_fd < 0 || walker->news.fd < 0 ? -1 : fork();

    if (child == 0) {
        leave_parent(walker->view_fd, walker->news.fd);
        if (fork() == 0)
            live(walker, project);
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
    start(&(struct walker){.view_fd = copy, .news = {.fd = table, .events = POLLPRI}}, project);
}

void warm_up_sandbox(const char *project, int view_fd, pid_t init)
{
    AUTO_CLOSE int pidfd = pidfd_open(init, 0);

    start(
        &(struct walker){view_fd, {.fd = pidfd, .events = POLLIN}, .head_start_ms = HEAD_START_MS},
        project);
}
