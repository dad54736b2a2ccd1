#include "run/acp/parent_watch.h"

#include "lib/cleanup.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>

/* With a copy of any stream here, its reader would never see the end. */
static void stand_guard(int run, int relay)
{
    struct pollfd exits[] = {{dup2(run, 0), POLLIN, 0}, {dup2(relay, 1), POLLIN, 0}};

    close_range(LENGTH(exits), ~0U, 0);
    setsid();
    prctl(PR_SET_NAME, "gym-guard");
    while (poll(exits, LENGTH(exits), -1) < 0)
        continue;
    if (exits[0].revents)
        return;
    pidfd_send_signal(exits[0].fd, SIGTERM, NULL, 0);
    if (poll(exits, 1, TERM_TO_KILL_MS) <= 0)
        pidfd_send_signal(exits[0].fd, SIGKILL, NULL, 0);
}

pid_t parent_watch_start(pid_t run)
{
    AUTO_CLOSE int run_fd = pidfd_open(run, 0);
    AUTO_CLOSE int own_fd = run_fd < 0 ? -1 : pidfd_open(getpid(), 0);
    pid_t pid = own_fd < 0 ? negative_errno() : checked(fork());

    if (pid != 0)
        return pid;
    stand_guard(run_fd, own_fd);
    _exit(EXIT_SUCCESS);
}
