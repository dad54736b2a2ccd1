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
    if (rounds_over == ROUNDS_OF_GRACE && history_check(session) < 0 && getppid() == gym)
        kill(gym, SIGKILL);
}

static void end_loans(struct keeper *keeper)
{
    for (size_t i = 0; i < LOGIN_KINDS; i++)
        loan_end(&keeper->loans[i]);
}

static void keep(struct keeper *keeper, const struct session *session, pid_t gym)
{
    int rounds_over = 0;

    /* Out of reach of the terminal's signals, and of those that gym sends its own group. */
    process_withdraw("keeper");
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
    while (process_rests(gym)) {
        for (size_t i = 0; i < LOGIN_KINDS; i++)
            loan_sync(&keeper->loans[i]);
        rounds_over = history_is_too_large(session) ? rounds_over + 1 : 0;
        end_run(session, gym, rounds_over);
    }
    end_loans(keeper);
}

/* It shares the session's lock, so that no later run's copies are the ones that it removes. */
int keeper_start(struct keeper *keeper, const struct session *session)
{
    pid_t gym = getpid();
    pid_t pid = checked(fork());

    if (pid < 0)
        return fail_errno(pid, "cannot start a process to look after opencode's state");
    if (pid == 0) {
        keep(keeper, session, gym);
        _exit(EXIT_SUCCESS);
    }
    keeper->pid = pid;
    return 0;
}

void keeper_stop(struct keeper *keeper)
{
    int status = -1;

    if (keeper->pid > 0) {
        kill(keeper->pid, SIGTERM);
        waitpid(keeper->pid, &status, 0);
    }
    if (status != 0)
        end_loans(keeper);
    for (size_t i = 0; i < LOGIN_KINDS; i++)
        loan_clear(&keeper->loans[i]);
    keeper->pid = 0;
}
