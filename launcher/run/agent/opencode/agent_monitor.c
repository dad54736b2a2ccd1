/* The agent monitor is a process on the host that ends the run if the history outgrows its limit.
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

static void watch(const struct session *session, pid_t gym)
{
    int seconds_over = 0;

    /* Neither the terminal's signals nor those that gym sends its own group may end the monitor. */
    process_detach_helper("gym-agent");
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
    while (sleep_unless_stopped(gym)) {
        seconds_over = history_is_too_large(session) ? seconds_over + 1 : 0;
        end_run(session, gym, seconds_over);
    }
}

pid_t agent_monitor_start(const struct session *session)
{
    pid_t gym = getpid();
    pid_t pid = checked(fork());

    if (pid < 0)
        return fail_errno(pid, "cannot start a process to look after opencode's history");
    if (pid == 0) {
        watch(session, gym);
        _exit(EXIT_SUCCESS);
    }
    return pid;
}

void agent_monitor_stop(pid_t monitor)
{
    kill(monitor, SIGTERM);
    waitpid(monitor, NULL, 0);
}
