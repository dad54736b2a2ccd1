#include "run/sandbox/gymfs_spawn.h"

#include "lib/env.h"
#include "lib/log.h"
#include "lib/process.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

enum {
    TIMEOUT_MS = 2000
};

int gymfs_spawn(const struct session *session, int fuse_fd, struct gymfs_options flags)
{
    AUTO_FREE char *program = NULL;
    AUTO_OWNED struct strvec argv = {0};
    int r = program_beside("gymfs", &program);

    if (r < 0)
        return r;
    argv_add(&argv, WORDS(program, "serve", "--session-dir", session->dir, "--fuse-fd", "3",
                          "--lock-fd", "4", flags.user_is_root ? "--user-is-root" : NULL));
    argv_add(&argv, WORDS(flags.unwatched ? "--unwatched" : NULL));
    pid_t pid = process_start(&(struct spawn_options){
        .argv = WORDS_OF(&argv),
        .fds = {-1, -1, STDERR_FILENO, fuse_fd, session->lock_fd},
        .extra_fds = 2,
        .detached = true,
    });
    r = pid < 0 ? pid : checked(pidfd_open(pid, 0));
    return r < 0 ? fail_errno(r, "cannot start %s", program) : r;
}

void gymfs_wait(int pidfd)
{
    struct pollfd exited = {.fd = pidfd, .events = POLLIN};

    /* It leaves with the mount, unless it is suspended or the host holds that through /proc. */
    if (poll(&exited, 1, TIMEOUT_MS) == 0) {
        pidfd_send_signal(pidfd, SIGTERM, NULL, 0);
        pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
    }
    TEMP_FAILURE_RETRY(poll(&exited, 1, -1));
}

int gymfs_reap(int pidfd)
{
    siginfo_t end = {0};

    gymfs_wait(pidfd);
    if (waitid(P_PIDFD, (id_t)pidfd, &end, WEXITED) < 0)
        return fail_errno(negative_errno(), "cannot wait for gymfs");
    if (end.si_code != CLD_EXITED)
        return fail(-EIO, "gymfs, which serves the view, died: %s", strsignal(end.si_status));
    return end.si_status == 0 ? 0 : fail(-EIO, "gymfs could not serve the view");
}
