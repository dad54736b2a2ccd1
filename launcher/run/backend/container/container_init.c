/*
 * gym, as the first process of a container.
 *
 *   PID 1 ─┬─ init (init.h) ── command
 *          └─ netns helper (netns_helper.h)
 *
 * init cannot be PID 1 here. The engine makes that the leader of a terminal session, and the kernel
 * lets no Ctrl-Z stop the process group of a leader.
 */
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "run/backend/container/container.h"
#include "run/net/netns_helper.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/sandbox/init.h"
#include "run/sandbox/isolation.h"
#include "run/sandbox/job_control.h"
#include "run/sandbox/streams.h"
#include "run/spec/spec.h"

#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <sys/wait.h>

static const struct init_options INIT = {
    .has_pid_namespace = true,
    .cgroup_dir = CGROUP_ROOT,
    .not_found_hint =
        " in the container, which has only its image's programs; --image chooses another",
};

static int make_file(const struct mount *file)
{
    AUTO_FREE char *parent = path_dirname(file->target);
    const char *name = path_basename(file->target);
    int r = make_dirs(parent, 0755);

    if (r < 0)
        return r;
    AUTO_CLOSE int dir_fd = checked(open(parent, O_PATH | O_CLOEXEC));
    if (dir_fd < 0)
        return dir_fd;
    if (file->kind == MOUNT_SYMLINK)
        return checked(symlinkat(file->source, dir_fd, name));
    return replace_file(dir_fd, name, file->source, strlen(file->source), false);
}

/* Where a link cannot be made, a volume stands in for it (volumes.c). */
static int make_files(const struct sandbox_spec *spec)
{
    VEC_EACH (const struct mount *, file, &spec->mounts) {
        int r = make_file(file);
        if (r < 0 && file->kind == MOUNT_DATA_RW)
            return fail_errno(r, "cannot write %s in the container", file->target);
    }
    return 0;
}

/* The user's terminal belongs to another session, so job control needs one of the container's. */
static int make_terminal(int channel)
{
    AUTO_CLOSE int master = -1;
    AUTO_CLOSE int slave = -1;
    struct termios modes;
    struct winsize size = {0};

    if (tcgetattr(STDIN_FILENO, &modes) < 0 || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
        return 0;
    setsid();
    if (openpty(&master, &slave, NULL, &modes, &size) < 0 || ioctl(slave, TIOCSCTTY, 0) < 0)
        return fail_errno(negative_errno(), "cannot make a terminal in the container");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (isatty(fd))
            dup2(slave, fd);
    }
    return channel_send_fds(channel, &master, 1);
}

/* Returns whether gym has started the gateway, and lets the container go on. */
static bool open_network(const struct sandbox_spec *spec, int channel)
{
    AUTO_CLOSE int netns_helper = -1;
    struct message answer;

    int r = spec->host_network ? 0 : netns_helper_fork(0, &netns_helper);
    if (r < 0) {
        log_with_cause(r, "cannot serve the container's network");
        return false;
    }
    channel_post(channel, &(struct message){.kind = MESSAGE_ROOTFS_READY, .fd = netns_helper});
    return channel_receive(channel, &answer) && answer.kind == MESSAGE_PROCEED;
}

static int run_init(const struct sandbox_spec *spec, int channel, const sigset_t *mask)
{
    if (init_begin(channel, -1) < 0)
        return STATUS_FAILED;
    setpgid(0, 0);
    tcsetpgrp(STDIN_FILENO, getpid());
    AUTO_CLOSE int input = stdin_protect_with(BOOTSTRAP_INPUT);
    int status = init_run(spec, &INIT, channel, mask);
    stdin_catch_up(input);
    return status;
}

/* Reaps orphans until init has ended, and returns the status to exit with. */
static int await_init(pid_t init)
{
    sigset_t awaited = SIGNAL_SET(SIGCHLD, SIGTERM);
    siginfo_t info;
    int status;

    for (;;) {
        pid_t pid = waitpid(-1, &status, WNOHANG | WUNTRACED);
        if (pid == init && !WIFSTOPPED(status))
            return shell_status(status);
        /* init keeps the time limit, so it must not stay stopped. */
        if (pid == init)
            kill(init, SIGCONT);
        /* A sender without a number here is the engine, told to stop the container. */
        if (pid <= 0 && sigwaitinfo(&awaited, &info) == SIGTERM && info.si_pid == 0)
            kill(-1, SIGTERM);
    }
}

int container_init_main(void)
{
    static struct sandbox_spec spec;
    sigset_t mask;

    /* Anywhere else, "every process" would be the user's. */
    if (getpid() != 1)
        return fail(STATUS_FAILED,
                    "this is for the first process of a container that gym has started");
    job_block_signals();
    if (drop_privileges() < 0)
        return STATUS_FAILED;
    int channel = bootstrap_receive(&spec, &mask);
    if (channel < 0)
        return fail_status(STATUS_FAILED, channel, "the container cannot reach gym");
    if (make_files(&spec) < 0 || enter_start_dir(spec.start_dir) < 0 ||
        !open_network(&spec, channel) || make_terminal(channel) < 0)
        return STATUS_FAILED;
    pid_t init = checked(fork());
    if (init == 0)
        _exit(run_init(&spec, channel, &mask));
    int status =
        init < 0 ? fail_status(STATUS_FAILED, init, "cannot start the command") : await_init(init);
    channel_send(channel, MESSAGE_EXITED, status);
    return status;
}
