#include "daemon/watchdog.h"

#include "lib/cleanup.h"
#include "lib/file.h"
#include "lib/process.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    TIMEOUT_MS = 10,
    ID_STEP = 2, /* the odd number after a request's is that of its interrupt */
    MIN_DISTANCE = 1 << 20,
};

/* The kernel ignores an answer that nobody waits for. */
static void fail_request(struct fuse_session *fuse, uint64_t id)
{
    struct fuse_out_header reply = {.len = sizeof reply, .error = -ENOTCONN, .unique = id};

    if (id != 0) /* that would be a notification */
        write_all(fuse_session_fd(fuse), &reply, sizeof reply);
}

static bool ends_within(int pidfd, int wait_ms)
{
    return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, wait_ms) != 0;
}

/*
 * Only the daemon knew which requests it had read but not answered. But the kernel numbers them in
 * order, so trying the ids on both sides of the latest reaches each of them, and mostly at once.
 */
static void fail_requests_until_exit(struct fuse_session *fuse, int daemon, uint64_t latest)
{
    struct fuse_buf request = {0};
    uint64_t max_distance = MAX(latest, MIN_DISTANCE);

    latest -= latest % ID_STEP;
    for (uint64_t distance = 0; !ends_within(daemon, distance < max_distance ? 0 : TIMEOUT_MS);
         distance += ID_STEP) {
        fail_request(fuse, latest + distance);
        fail_request(fuse, latest - MIN(distance, latest));
        if (fuse_session_receive_buf(fuse, &request) > 0)
            fail_request(fuse, ((const struct fuse_in_header *)request.mem)->unique);
    }
}

/* The parent-death signal comes when the thread that forked us dies, whatever the daemon's others
 * do. */
static void wait_for_parent_death(pid_t daemon)
{
    siginfo_t sent = {0};
    sigset_t all;

    sigfillset(&all);
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGHUP);
    while (getppid() == daemon && sent.si_pid != daemon)
        sigwaitinfo(&all, &sent);
}

/*
 * Nothing may wait for the child: not the session's lock, nor a caller's pipe. So the daemon goes
 * on only once the child has closed all other descriptors, and a daemon that dies then leaves no
 * lock.
 */
static pid_t fork_keeping(int one, int other)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return negative_errno();
    AUTO_CLOSE int reader = ends[0];
    pid_t child = checked(fork());
    if (child == 0)
        close_all_but(0, (int[]){one, other, reader, ends[1]}, 4);
    close(ends[1]);
    if (child > 0)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = reader}, 1, -1));
    return child;
}

int watchdog_start(struct watchdog *watchdog, struct fuse_session *fuse)
{
    pid_t daemon = getpid();
    AUTO_CLOSE int pidfd = checked(pidfd_open(daemon, 0));

    *watchdog = (struct watchdog){0};
    if (pidfd < 0)
        return pidfd;
    void *shared =
        mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return negative_errno();
    watchdog->latest = shared;
    watchdog->pid = fork_keeping(fuse_session_fd(fuse), pidfd);
    if (watchdog->pid == 0) {
        process_detach_helper("gym-watchdog");
        wait_for_parent_death(daemon);
        if (*watchdog->latest != 0 && !ends_within(pidfd, TIMEOUT_MS))
            fail_requests_until_exit(fuse, pidfd, *watchdog->latest);
        _exit(EXIT_SUCCESS);
    }
    return MIN(watchdog->pid, 0);
}

void watchdog_stop(struct watchdog *watchdog)
{
    if (watchdog->pid > 0) {
        kill(watchdog->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(watchdog->pid, NULL, 0));
    }
    if (watchdog->latest)
        munmap(watchdog->latest, sizeof(uint64_t));
    *watchdog = (struct watchdog){0};
}
