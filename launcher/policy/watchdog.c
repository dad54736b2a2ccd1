#include "policy/watchdog.h"

#include "base/duration.h"
#include "base/log.h"
#include "policy/report.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

enum {
    GRACE_S = 2,        /* from TERM to KILL */
    PATIENCE_MS = 1000, /* with a full pipe, or a busy host */
};

static bool ends_within(int pidfd, uint64_t ms)
{
    struct pollfd end = {.fd = pidfd, .events = POLLIN};
    const struct timespec limit = {(time_t)(ms / 1000), (long)(ms % 1000) * 1000000};

    return ppoll(&end, 1, &limit, NULL) != 0;
}

/* Before the command ends, because opencode stops reading then. */
static void announce(uint64_t ms, int dir_fd, const char *command)
{
    struct report report = {.kind = REPORT_TIMEOUT};

    REPORT_SET(report.command, command);
    AUTO_CLOSE int connection = report_send(dir_fd, &report);
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, PATIENCE_MS) > 0)
        log_error("timed out: no command may run longer than %s ([bash] max_timeout), so this one "
                  "was ended. Split the work, or start it in the background with its output in a "
                  "file.",
                  duration_format(ms).text);
    if (connection >= 0)
        report_await(connection, PATIENCE_MS);
}

/* It stays in the group, so that the group's number cannot pass to strangers meanwhile. */
static void watch(int shell, uint64_t ms, int dir_fd, const char *command)
{
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    /* A working directory in the view would keep it from being unmounted. */
    if (chdir("/") < 0 || ends_within(shell, ms))
        return;
    announce(ms, dir_fd, command);
    close(STDERR_FILENO);
    kill(0, SIGTERM);
    kill(0, SIGCONT);
    sleep(GRACE_S);
    kill(0, SIGKILL);
}

/* As a grandchild: a command that waits for all its children must not wait for this one. */
static int fork_twice(int shell, uint64_t ms, int dir_fd, const char *command)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    pid_t watchdog = fork();
    if (watchdog == 0)
        watch(shell, ms, dir_fd, command);
    return watchdog < 0 ? errno : 0;
}

int watchdog_start(uint64_t ms, int dir_fd, const char *command)
{
    AUTO_CLOSE int shell = checked(pidfd_open(getpid(), 0));
    int status = 0;

    if (shell < 0)
        return shell;
    if (getpgrp() != getpid() && setpgid(0, 0) < 0)
        return negative_errno();
    pid_t child = fork();
    if (child < 0)
        return negative_errno();
    if (child == 0)
        _exit(fork_twice(shell, ms, dir_fd, command));
    waitpid(child, &status, 0);
    return -WEXITSTATUS(status);
}
