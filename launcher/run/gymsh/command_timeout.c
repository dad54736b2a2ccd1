#include "run/gymsh/command_timeout.h"

#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "lib/units.h"
#include "run/gymsh/audit_msg.h"
#include "run/sandbox/proc_tree.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
    GRACE_MS = 2000,   /* from TERM to KILL */
    TIMEOUT_MS = 1000, /* of a report, for a full pipe or a busy host */
};

enum wait_result {
    WAIT_NOTHING,
    WAIT_TIMED_OUT,
    WAIT_TERMINATED,
};

struct shell {
    int pid;
    int status; /* negative while it runs */
};

static sigset_t handled_signals(void)
{
    return SIGNAL_SET(SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD, SIGPIPE,
                      SIGWINCH);
}

int shell_fork(void)
{
    sigset_t handled = handled_signals();
    sigset_t mask;

    if (getpgrp() != getpid() && setpgid(0, 0) < 0)
        return negative_errno();
    int r = become_subreaper();
    if (r < 0)
        return r;
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &handled, &mask);
    int child = checked(fork());
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
        sigprocmask(SIG_SETMASK, &mask, NULL);
    }
    return child;
}

static void set_alarm(uint64_t ms)
{
    const struct itimerval limit = {.it_value = {(time_t)(ms / 1000), (long)(ms % 1000) * 1000}};

    setitimer(ITIMER_REAL, &limit, NULL);
}

/* Reaps the shell and the orphans that have ended. Returns whether any process is left. */
static bool reap(struct shell *shell)
{
    int status;
    int pid;

    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == shell->pid)
            shell->status = shell_status(status);
    }
    return pid == 0;
}

/* Takes one signal, and passes it on to the shell unless it is the alarm or TERM. */
static enum wait_result await_signal(const struct shell *shell)
{
    sigset_t handled = handled_signals();
    siginfo_t info;
    int number = sigwaitinfo(&handled, &info);

    if (number < 0 || number == SIGCHLD)
        return WAIT_NOTHING;
    if (number == SIGTERM)
        return WAIT_TERMINATED;
    if (number == SIGALRM && info.si_code == SI_KERNEL)
        return WAIT_TIMED_OUT;
    /* A terminal's signal has reached the whole group, and a broken pipe here is gymsh's own. */
    if (shell->status < 0 && info.si_code != SI_KERNEL && info.si_pid != getpid())
        kill(shell->pid, number);
    return WAIT_NOTHING;
}

/* Returns WAIT_NOTHING once the shell has ended by itself. */
static enum wait_result await_shell(struct shell *shell)
{
    sigset_t pending;

    while (reap(shell) && shell->status < 0) {
        enum wait_result result = await_signal(shell);
        if (result != WAIT_NOTHING)
            return result;
    }
    /* A TERM for the group can end the shell before it is taken here. */
    sigpending(&pending);
    return sigismember(&pending, SIGTERM) ? WAIT_TERMINATED : WAIT_NOTHING;
}

static void end_descendants(struct shell *shell)
{
    proc_tree_signal(SIGTERM);
    proc_tree_signal(SIGCONT);
    set_alarm(GRACE_MS);
    while (reap(shell) && await_signal(shell) != WAIT_TIMED_OUT)
        continue;
    proc_tree_kill();
}

static void report_timeout(uint64_t ms, int dir_fd, const char *command)
{
    struct audit_msg msg = {.kind = AUDIT_TIMEOUT};

    AUDIT_MSG_SET(msg.command, command);
    AUTO_CLOSE int connection = audit_msg_send(dir_fd, &msg);
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, TIMEOUT_MS) > 0)
        log_error("timed out: no command may run longer than %s ([bash] max_timeout), so this one "
                  "was ended. Split the work, or start it in the background with its output in a "
                  "file.",
                  duration_format(ms).text);
    if (connection >= 0)
        audit_msg_await(connection, TIMEOUT_MS);
}

int shell_wait(int pid, uint64_t ms, int dir_fd, const char *command)
{
    struct shell shell = {.pid = pid, .status = -1};

    set_alarm(ms);
    enum wait_result result = await_shell(&shell);
    if (result == WAIT_TIMED_OUT)
        report_timeout(ms, dir_fd, command);
    if (result != WAIT_NOTHING)
        end_descendants(&shell);
    if (result == WAIT_TIMED_OUT)
        return STATUS_TIMED_OUT;
    return shell.status < 0 ? STATUS_SIGNAL_BASE + SIGKILL : shell.status;
}
