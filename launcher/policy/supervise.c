#include "policy/supervise.h"

#include "base/duration.h"
#include "base/log.h"
#include "policy/report.h"
#include "sandbox/outcome.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
    GRACE_MS = 2000,    /* from TERM to KILL */
    PATIENCE_MS = 1000, /* with a full pipe, or a busy host */
};

static sigset_t handled_signals(void)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGCHLD, SIGPIPE, SIGWINCH};
    sigset_t handled;

    sigemptyset(&handled);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        sigaddset(&handled, numbers[i]);
    return handled;
}

int supervise_fork(void)
{
    sigset_t handled = handled_signals();
    sigset_t mask;

    if (getpgrp() != getpid() && setpgid(0, 0) < 0)
        return negative_errno();
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &handled, &mask);
    int child = checked(fork());
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
        sigprocmask(SIG_SETMASK, &mask, NULL);
    }
    return child;
}

/* The shell's status, or -ETIMEDOUT. */
static int wait_for(int shell, uint64_t ms)
{
    const struct itimerval limit = {.it_value = {(time_t)(ms / 1000), (long)(ms % 1000) * 1000}};
    sigset_t handled = handled_signals();
    int status;

    setitimer(ITIMER_REAL, &limit, NULL);
    while (waitpid(shell, &status, WNOHANG) != shell) {
        siginfo_t info;
        int number = sigwaitinfo(&handled, &info);
        if (number == SIGALRM && info.si_code == SI_KERNEL)
            return -ETIMEDOUT;
        /* What a terminal or this process has sent, the whole group has had. */
        if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL && info.si_pid != getpid())
            kill(shell, number);
    }
    return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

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

/* KILL for the group would hit gymsh too, so a child sends it once gymsh has exited. */
static void kill_group_after_exit(void)
{
    pid_t gymsh = getpid();

    if (fork() != 0)
        return;
    close_range(0, ~0U, 0);
    usleep(GRACE_MS * 1000);
    while (getppid() == gymsh)
        usleep(10 * 1000);
    kill(0, SIGKILL);
}

int supervise_shell(int shell, uint64_t ms, int dir_fd, const char *command)
{
    int status = wait_for(shell, ms);

    if (status >= 0)
        return status;
    announce(ms, dir_fd, command);
    kill(0, SIGTERM);
    kill(0, SIGCONT);
    kill_group_after_exit();
    wait_for(shell, GRACE_MS);
    return STATUS_TIMED_OUT;
}
