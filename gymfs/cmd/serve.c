#include "cmd/commands.h"
#include "daemon/daemon.h"
#include "lib/log.h"
#include "lib/units.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>

struct serve_args {
    struct session_choice session;
    const char *fuse_fd;
    const char *lock_fd;
    struct daemon_options daemon;
};

#define SERVE_FIELD(member) OPTION_FIELD(struct serve_args, member)

static const struct option OPTIONS[] = {
    {NULL, "--session-dir", "DIR", "the session", SERVE_FIELD(session.dir)},
    {NULL, "--fuse-fd", "N", "the mounted /dev/fuse", SERVE_FIELD(fuse_fd)},
    {NULL, "--lock-fd", "N", "the session's lock", SERVE_FIELD(lock_fd)},
    {NULL, "--user-is-root", NULL, "the view's user namespace calls the user 0",
     SERVE_FIELD(daemon.user_is_root)},
    {NULL, "--unwatched", NULL, "follow the project by short timeouts, without inotify",
     SERVE_FIELD(daemon.unwatched)},
    {NULL, "--command", "TEXT", "what runs in the view, for the history",
     SERVE_FIELD(daemon.command)},
    {0},
};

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

static int inherited_fd(const char *number)
{
    uint64_t fd = 0;

    if (!number || count_parse(number, &fd) < 0 || fd > INT_MAX ||
        fcntl((int)fd, F_SETFD, FD_CLOEXEC) < 0)
        return fail(-EBADF, "serve needs the open descriptors --fuse-fd and --lock-fd");
    return (int)fd;
}

static int run(const struct command *command, char **words)
{
    struct serve_args args = {.daemon.squash_owner = true};
    AUTO_FREE char *dir = NULL;
    AUTO_SESSION struct session *session = NULL;
    AUTO_DAEMON struct daemon *daemon = NULL;
    int status;

    if (!command_parse(command, words, &args, NULL, &status))
        return status;
    int fuse_fd = inherited_fd(args.fuse_fd);
    if (fuse_fd < 0)
        return EXIT_USAGE;
    int lock_fd = inherited_fd(args.lock_fd);
    if (lock_fd < 0 || session_locate(&args.session, &dir) < 0)
        return EXIT_USAGE;
    if (session_open(dir, &session) < 0)
        return EXIT_FAILURE;
    session->lock_fd = lock_fd;
    /*
     * The daemon outlives gym if another command has joined the session. Whoever reads gym's
     * standard error must not wait for it then.
     */
    session_dir_fd = session->dir_fd;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_parent_death, .sa_flags = SA_RESTART},
              NULL);
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGUSR1);
    if (daemon_new(session, &args.daemon, &daemon) < 0 || daemon_attach(daemon, fuse_fd) < 0 ||
        daemon_run(daemon) < 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

const struct command SERVE_COMMAND = {
    .name = "serve",
    .usage =
        "Usage: gymfs serve --session-dir DIR --fuse-fd N --lock-fd N [--user-is-root] "
        "[--unwatched]\n"
        "                   [--command TEXT]\n"
        "\n"
        "Serve a view that gym has mounted inside a sandbox. This is for gym's use alone, and\n"
        "may change from one release to the next.\n",
    .options = OPTIONS,
    .examples = "  gymfs serve --session-dir /data/upgrade --fuse-fd 3 --lock-fd 4\n",
    .run = run,
};
