#include "run/agent/opencode/agent_monitor.h"

#include "lib/log.h"
#include "lib/process.h"
#include "run/agent/opencode/state_quota.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    ROUNDS_OF_GRACE = 10 /* of a second each */
};

/* gym passes TERM on to opencode. Should that be ignored, the sandbox dies with gym. */
static void end_run(const struct session *session, pid_t gym, int rounds_over)
{
    if (rounds_over == 1 && getppid() == gym)
        kill(gym, SIGTERM);
    if (rounds_over == ROUNDS_OF_GRACE && state_quota_check(session) < 0 && getppid() == gym)
        kill(gym, SIGKILL);
}

static void end_login_copies(struct agent_monitor *agent_monitor)
{
    for (size_t i = 0; i < LOGIN_KINDS; i++)
        login_copy_end(&agent_monitor->login_copies[i]);
}

static void keep(struct agent_monitor *agent_monitor, const struct session *session, pid_t gym)
{
    int rounds_over = 0;

    /* Out of reach of the terminal's signals, and of those that gym sends its own group. */
    process_detach_helper("keeper");
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
    while (sleep_unless_stopped(gym)) {
        for (size_t i = 0; i < LOGIN_KINDS; i++)
            login_copy_reconcile(&agent_monitor->login_copies[i]);
        rounds_over = state_is_too_large(session) ? rounds_over + 1 : 0;
        end_run(session, gym, rounds_over);
    }
    end_login_copies(agent_monitor);
}

/* It shares the session's lock, so that no later run's copies are the ones that it removes. */
int agent_monitor_start(struct agent_monitor *agent_monitor, const struct session *session)
{
    pid_t gym = getpid();
    pid_t pid = checked(fork());

    if (pid < 0)
        return fail_errno(pid, "cannot start a process to look after opencode's state");
    if (pid == 0) {
        keep(agent_monitor, session, gym);
        _exit(EXIT_SUCCESS);
    }
    agent_monitor->pid = pid;
    return 0;
}

void agent_monitor_stop(struct agent_monitor *agent_monitor)
{
    int status = -1;

    if (agent_monitor->pid > 0) {
        kill(agent_monitor->pid, SIGTERM);
        waitpid(agent_monitor->pid, &status, 0);
    }
    if (status != 0)
        end_login_copies(agent_monitor);
    for (size_t i = 0; i < LOGIN_KINDS; i++)
        login_copy_clear(&agent_monitor->login_copies[i]);
    agent_monitor->pid = 0;
}
