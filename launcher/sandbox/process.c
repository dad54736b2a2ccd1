#include "sandbox/process.h"

#include "base/log.h"
#include "sandbox/channel.h"
#include "sandbox/confine.h"
#include "sandbox/daemon.h"
#include "sandbox/init.h"
#include "sandbox/input.h"
#include "sandbox/job.h"
#include "sandbox/root.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct supervisor {
    const struct session *session;
    pid_t init;
    int channel;
    int signals;
    int daemon; /* a pidfd, or -1 */
    bool daemon_left_early;
    int abort_status; /* not 0: gym itself has cut the start short */
    struct job job;
    struct outcome outcome;
};

/* Leaves this process with its standard streams and the channel. */
static int close_inherited(int channel)
{
    close_range(STDERR_FILENO + 1, (unsigned)channel - 1, 0);
    return close_range((unsigned)channel + 1, ~0U, 0) < 0
               ? fail_errno(negative_errno(), "cannot close descriptors (gym needs Linux 5.12)")
               : 0;
}

/* The whole life of the sandbox's first process. Returns the status to exit with. */
static int live_inside(const struct plan *plan, int channel, uid_t uid, gid_t gid,
                       const sigset_t *mask)
{
    /* If gym has died already, the channel tells. */
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    prctl(PR_SET_NAME, "init");
    if (close_inherited(channel) < 0 || confine_furnish(plan, uid, gid) < 0)
        return STATUS_FAILED;
    AUTO_CLOSE int input = input_protect();
    if (root_enter(plan, channel) < 0 || confine_seal() < 0)
        return STATUS_FAILED;
    int status = init_run(plan, channel, mask);
    input_catch_up(input);
    return status;
}

static int start_init(struct supervisor *supervisor, const struct plan *plan, const sigset_t *mask)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(negative_errno(), "cannot start the sandbox");
    AUTO_CLOSE int inner = ends[1];
    supervisor->channel = ends[0];
    supervisor->init = confine_fork(plan);
    if (supervisor->init < 0)
        return supervisor->init;
    if (supervisor->init == 0) {
        int status = live_inside(plan, inner, uid, gid, mask);
        close(inner);
        _exit(status);
    }
    return 0;
}

static void abort_start(struct supervisor *supervisor, int status)
{
    supervisor->abort_status = status;
    kill(supervisor->init, SIGKILL);
}

static void serve_view(struct supervisor *supervisor, int fuse_fd)
{
    supervisor->daemon = daemon_start(supervisor->session, fuse_fd);
    if (supervisor->daemon < 0)
        abort_start(supervisor, STATUS_FAILED);
    /* With a copy here, the view would hang rather than fail if the daemon died. */
    close(fuse_fd);
}

static void start_command(struct supervisor *supervisor)
{
    if (supervisor->abort_status || supervisor->daemon_left_early)
        return;
    job_begin(&supervisor->job, supervisor->channel, supervisor->init);
    channel_send(supervisor->channel, MESSAGE_START, 0);
    supervisor->outcome.started = true;
}

static void on_message(struct supervisor *supervisor, const struct message *message)
{
    if (message->kind == MESSAGE_MOUNTED)
        serve_view(supervisor, message->fd);
    else if (message->kind == MESSAGE_READY)
        start_command(supervisor);
    else if (message->kind == MESSAGE_SUSPENDED)
        job_suspend(&supervisor->job, message->signal);
    else if (message->kind == MESSAGE_TERMINAL)
        job_pass_out(&supervisor->job, message->signal);
    else if (message->kind == MESSAGE_TIMED_OUT)
        supervisor->outcome.timed_out = true;
}

static bool ends_start(int signal)
{
    struct sigaction action;

    if (signal != SIGHUP && signal != SIGINT && signal != SIGQUIT && signal != SIGTERM)
        return false;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

static void on_signal(struct supervisor *supervisor)
{
    struct signalfd_siginfo info;

    if (read(supervisor->signals, &info, sizeof info) != sizeof info)
        return;
    int signal = (int)info.ssi_signo;
    if (signal == SIGCHLD || info.ssi_pid == (uint32_t)getpid())
        return;
    if (supervisor->outcome.started)
        job_pass_in(&supervisor->job, signal, info.ssi_code == SI_KERNEL);
    else if (ends_start(signal))
        abort_start(supervisor, STATUS_SIGNAL_BASE + signal);
}

static void on_daemon_exit(struct supervisor *supervisor)
{
    supervisor->daemon_left_early = true;
    channel_send(supervisor->channel, MESSAGE_END, 0);
}

/* Init closes the channel before its mounts go, so a daemon that exits before then is early. */
static void supervise(struct supervisor *supervisor)
{
    for (struct message message;;) {
        struct pollfd waiting[] = {
            {supervisor->channel, POLLIN, 0},
            {supervisor->signals, POLLIN, 0},
            {supervisor->daemon_left_early ? -1 : supervisor->daemon, POLLIN, 0}};
        if (poll(waiting, LENGTH(waiting), -1) < 0)
            continue;
        if (!waiting[0].revents && waiting[1].revents)
            on_signal(supervisor);
        else if (!waiting[0].revents)
            on_daemon_exit(supervisor);
        else if (channel_receive(supervisor->channel, &message))
            on_message(supervisor, &message);
        else
            return;
    }
}

/* The kernel reports init's exit only after that of every other process in the sandbox. */
static int wait_for_init(pid_t init)
{
    int status;

    if (waitpid(init, &status, 0) < 0)
        return STATUS_FAILED;
    return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static int finish_view(const struct supervisor *supervisor)
{
    int r = supervisor->daemon < 0 ? 0 : daemon_finish(supervisor->daemon);

    if (r == 0 && supervisor->daemon_left_early)
        return fail(-EIO, "gymfs, which serves the view, was stopped before the command ended");
    return r;
}

static void conclude(struct supervisor *supervisor)
{
    struct outcome *outcome = &supervisor->outcome;

    outcome->status = wait_for_init(supervisor->init);
    if (outcome->started)
        job_end(&supervisor->job, outcome->status > STATUS_SIGNAL_BASE);
    outcome->view_failed = finish_view(supervisor) < 0;
    if (supervisor->abort_status)
        outcome->status = supervisor->abort_status;
    else if (outcome->view_failed)
        outcome->status = STATUS_FAILED;
    else if (outcome->timed_out)
        outcome->status = STATUS_TIMED_OUT;
    outcome->interrupted =
        supervisor->job.interrupted && outcome->status == STATUS_SIGNAL_BASE + SIGINT;
}

struct outcome process_run(const struct plan *plan, const struct session *session,
                           const sigset_t *mask)
{
    struct supervisor supervisor = {
        .session = session,
        .channel = -1,
        .signals = job_open_signals(),
        .daemon = -1,
        .outcome.status = STATUS_FAILED,
    };

    if (supervisor.signals < 0) {
        log_with_cause(supervisor.signals, "cannot start the sandbox");
    } else if (start_init(&supervisor, plan, mask) == 0) {
        supervise(&supervisor);
        conclude(&supervisor);
    }
    close_fd(&supervisor.channel);
    close_fd(&supervisor.signals);
    close_fd(&supervisor.daemon);
    return supervisor.outcome;
}
