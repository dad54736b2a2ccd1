#include "cmd/commands.h"
#include "daemon/fuse_mount.h"
#include "daemon/loop.h"
#include "lib/log.h"
#include "lib/number.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>

static volatile sig_atomic_t session_dir_fd = -1;

static void on_parent_death(UNUSED int signal)
{
    int saved = errno;
    int log =
        openat(session_dir_fd, DAEMON_LOG_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    dup2(log < 0 ? STDOUT_FILENO : log, STDERR_FILENO);
    if (log >= 0)
        close(log);
    errno = saved;
}

/*
 * The daemon outlives gym if another command has joined the session. Whoever reads gym's standard
 * error must not wait for it then.
 */
static void lose_stderr_with_parent(const struct session *session)
{
    session_dir_fd = session->dir_fd;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_parent_death, .sa_flags = SA_RESTART},
              NULL);
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGUSR1);
}

static int inherited_fd(const char *number)
{
    uint64_t fd = 0;

    if (!number || count_parse(number, &fd) < 0 || fd > INT_MAX ||
        fcntl((int)fd, F_SETFD, FD_CLOEXEC) < 0)
        return fail(-EBADF, "serve needs the open descriptors --fuse-fd and --lock-fd");
    return (int)fd;
}

static int run(const struct arguments *arguments)
{
    struct session_choice choice = arguments_session(arguments);
    const struct daemon_options options = {
        .squash_owner = true,
        .user_is_root = arguments->options[OPTION_USER_IS_ROOT] != NULL,
        .unwatched = arguments->options[OPTION_UNWATCHED] != NULL};
    AUTO_FREE char *dir = NULL;
    AUTO_SESSION struct session *session = NULL;
    AUTO_DAEMON struct daemon *daemon = NULL;
    int fuse_fd = inherited_fd(arguments->options[OPTION_FUSE_FD]);
    int lock_fd = fuse_fd < 0 ? fuse_fd : inherited_fd(arguments->options[OPTION_LOCK_FD]);

    if (lock_fd < 0 || session_locate(&choice, &dir) < 0)
        return EXIT_USAGE;
    if (session_open(dir, &session) < 0)
        return EXIT_FAILURE;
    session->lock_fd = lock_fd;
    lose_stderr_with_parent(session);
    if (daemon_new(session, &options, &daemon) < 0 || daemon_attach(daemon, fuse_fd) < 0 ||
        daemon_run(daemon) < 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

const struct command SERVE_COMMAND = {
    .name = "serve",
    .help = "Usage: gymfs serve --session-dir DIR --fuse-fd N --lock-fd N [--user-is-root] "
            "[--unwatched]\n"
            "\n"
            "Serve a view that gym has mounted inside a sandbox. This is for gym's use alone, and\n"
            "may change from one release to the next.\n"
            "\n"
            "Examples:\n"
            "  gymfs serve --session-dir /data/upgrade --fuse-fd 3 --lock-fd 4\n",
    .options = OPTION_BIT(SESSION_DIR) | OPTION_BIT(FUSE_FD) | OPTION_BIT(LOCK_FD) |
               OPTION_BIT(USER_IS_ROOT) | OPTION_BIT(UNWATCHED),
    .run = run,
};
