/*
 * The agent monitor is a process on the host that looks after opencode's state while opencode runs.
 * It keeps the login copies in step with the store (logins.h), and ends the run if the history
 * outgrows its limit. If gym is killed, it still saves the tokens and removes the copies.
 */
#include "lib/log.h"
#include "lib/process.h"
#include "run/agent/opencode/opencode.h"
#include "session/session.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    GRACE_SECONDS = 10
};

/* gym passes TERM on to opencode. Should that be ignored, the sandbox dies with gym. */
static void end_run(const struct session *session, pid_t gym, int seconds_over)
{
    if (seconds_over == 1 && getppid() == gym)
        kill(gym, SIGTERM);
    if (seconds_over == GRACE_SECONDS && history_check_quota(session) < 0 && getppid() == gym)
        kill(gym, SIGKILL);
}

static void end_login_copies(struct agent_monitor *monitor)
{
    for (size_t i = 0; i < LOGIN_KINDS; i++)
        login_copy_end(&monitor->login_copies[i]);
}

static void watch(struct agent_monitor *monitor, const struct session *session, pid_t gym)
{
    int seconds_over = 0;

    /* Neither the terminal's signals nor those that gym sends its own group may end the monitor. */
    process_detach_helper("gym-agent");
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
    while (sleep_unless_stopped(gym)) {
        for (size_t i = 0; i < LOGIN_KINDS; i++)
            login_copy_reconcile(&monitor->login_copies[i]);
        seconds_over = history_is_too_large(session) ? seconds_over + 1 : 0;
        end_run(session, gym, seconds_over);
    }
    end_login_copies(monitor);
}

/* The monitor shares the session's lock, so that it never removes a later run's copies. */
int agent_monitor_start(struct agent_monitor *monitor, const struct session *session)
{
    pid_t gym = getpid();
    pid_t pid = checked(fork());

    if (pid < 0)
        return fail_errno(pid, "cannot start a process to look after opencode's state");
    if (pid == 0) {
        watch(monitor, session, gym);
        _exit(EXIT_SUCCESS);
    }
    monitor->pid = pid;
    return 0;
}

void agent_monitor_stop(struct agent_monitor *monitor)
{
    int status = -1;

    if (monitor->pid > 0) {
        kill(monitor->pid, SIGTERM);
        waitpid(monitor->pid, &status, 0);
    }
    if (status != 0)
        end_login_copies(monitor);
    for (size_t i = 0; i < LOGIN_KINDS; i++)
        login_copy_clear(&monitor->login_copies[i]);
    monitor->pid = 0;
}
