#include "run/sandbox/monitor.h"

#include "lib/alloc.h"
#include "lib/duration.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "lib/socket.h"
#include "run/backend/directory/fake_root.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/join_group.h"
#include "warm_up/warm_up.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

int supervisor_begin(struct supervisor *supervisor, const struct plan *plan,
                     const struct session *session)
{
    *supervisor = (struct supervisor){.plan = plan,
                                      .session = session,
                                      .channel = -1,
                                      .inits_channel = -1,
                                      .signals = job_open_signals(),
                                      .outcome.status = STATUS_FAILED};
    int r = socket_pair(&supervisor->channel, &supervisor->inits_channel);
    int watching = views_begin(&supervisor->views, session);
    if (r == 0)
        r = supervisor->signals < 0 ? supervisor->signals : watching;
    return r < 0 ? fail_errno(r, "cannot start the sandbox") : views_keep(&supervisor->views, plan);
}

static void abort_start(struct supervisor *supervisor, int status)
{
    supervisor->abort_status = status;
    kill(supervisor->init, SIGKILL);
}

static void serve_view(struct supervisor *supervisor, const struct message *message)
{
    /* With a copy left here, the view would hang rather than fail if the daemon died. */
    AUTO_CLOSE int fuse_fd = message->fd;
    const struct mount *mount = vec_at(&supervisor->plan->mounts, message->mount);

    if (!mount || views_serve(&supervisor->views, supervisor->plan, mount, fuse_fd) < 0)
        abort_start(supervisor, STATUS_FAILED);
}

static void open_gateway(struct supervisor *supervisor, const struct message *message)
{
    AUTO_CLOSE int porter = message->fd;
    const struct plan *plan = supervisor->plan;
    pid_t inside = plan->host_network ? 0 : supervisor->init;

    if (supervisor->abort_status)
        return;
    if (gateway_start(&plan->net, supervisor->session, inside, porter, &supervisor->gateway) < 0) {
        abort_start(supervisor, STATUS_FAILED);
        return;
    }
    company_open(plan->company, plan, supervisor->init, &supervisor->views, &supervisor->gateway);
    channel_send(supervisor->channel, MESSAGE_PROCEED, 0);
}

/*
 * Only until init seals itself, and only a view that is new. A container's views may be in Podman's
 * namespaces.
 */
static int open_new_view(const struct supervisor *supervisor)
{
    const struct plan *plan = supervisor->plan;

    if (plan->mode == MODE_DOCKER || !views_have_new_one(&supervisor->views))
        return -EOPNOTSUPP;
    AUTO_FREE char *view = layout_path(plan, supervisor->session, plan->project);
    AUTO_FREE char *path = xasprintf("/proc/%d/root%s", supervisor->init, view);
    return checked(open(path, O_PATH | O_CLOEXEC));
}

static void on_furnished(struct supervisor *supervisor, const struct message *message)
{
    AUTO_CLOSE int view = open_new_view(supervisor);

    open_gateway(supervisor, message);
    warm_up_sandbox(supervisor->plan->project, view, supervisor->init);
}

static void start_command(struct supervisor *supervisor)
{
    if (supervisor->abort_status || supervisor->view_left_early)
        return;
    job_begin(&supervisor->job, supervisor->channel, supervisor->init);
    channel_send(supervisor->channel, MESSAGE_PROCEED, 0);
    supervisor->outcome.started = true;
}

/* A full-screen program soon draws over the words, so the bell rings too. */
static void warn_of_time_limit(const struct plan *plan)
{
    if (isatty(STDERR_FILENO))
        fputs("\a\r\n", stderr);
    log_warning("the time limit of %s ends the command in one minute",
                duration_format(plan->timeout_ms).text);
}

static void on_message(struct supervisor *supervisor, const struct message *message)
{
    if (message->kind == MESSAGE_MOUNTED)
        serve_view(supervisor, message);
    else if (message->kind == MESSAGE_FURNISHED)
        on_furnished(supervisor, message);
    else if (message->kind == MESSAGE_READY)
        start_command(supervisor);
    else if (message->kind == MESSAGE_SUSPENDED)
        job_suspend(&supervisor->job, message->signal);
    else if (message->kind == MESSAGE_TERMINAL)
        job_pass_out(&supervisor->job, message->signal);
    else if (message->kind == MESSAGE_MINUTE_LEFT)
        warn_of_time_limit(supervisor->plan);
    else if (message->kind == MESSAGE_TIMED_OUT)
        supervisor->outcome.timed_out = true;
}

static bool ends_start(int signal)
{
    if (signal != SIGHUP && signal != SIGINT && signal != SIGQUIT && signal != SIGTERM)
        return false;
    return !signal_is_ignored(signal);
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
    supervisor->view_left_early = true;
    channel_send(supervisor->channel, MESSAGE_END, 0);
}

/* Init closes the channel before its mounts go, so a daemon that exits before then is early. */
static void supervise(struct supervisor *supervisor)
{
    for (struct message message;;) {
        struct pollfd waiting[] = {
            {supervisor->channel, POLLIN, 0},
            {supervisor->signals, POLLIN, 0},
            {supervisor->view_left_early ? -1 : supervisor->views.exits, POLLIN, 0}};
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

bool supervisor_watch(struct supervisor *supervisor, pid_t init)
{
    struct outcome *outcome = &supervisor->outcome;
    int status = W_EXITCODE(STATUS_FAILED, 0);

    supervisor->init = init;
    close_fd(&supervisor->inits_channel);
    supervise(supervisor);
    waitpid(init, &status, 0);
    outcome->status = shell_status(status);
    if (outcome->started)
        job_end(&supervisor->job, outcome->status > STATUS_SIGNAL_BASE);
    return WIFEXITED(status);
}

static int finish_views(struct supervisor *supervisor, bool serve_on)
{
    int r = views_end(&supervisor->views, serve_on);
    int saved = views_save_overlays(&supervisor->views, supervisor->plan);

    if (r == 0 && supervisor->view_left_early)
        return fail(-EIO, "gymfs, which serves the view, was stopped before the command ended");
    return r < 0 ? r : saved;
}

struct outcome supervisor_end(struct supervisor *supervisor)
{
    struct outcome outcome = supervisor->outcome;
    bool serves_others = company_leave(supervisor->plan->company) && !supervisor->plan->joins;

    if (serves_others)
        gateway_abandon(&supervisor->gateway);
    gateway_stop(&supervisor->gateway);
    outcome.view_failed = finish_views(supervisor, serves_others) < 0;
    if (supervisor->abort_status)
        outcome.status = supervisor->abort_status;
    else if (outcome.view_failed)
        outcome.status = STATUS_FAILED;
    else if (outcome.timed_out)
        outcome.status = STATUS_TIMED_OUT;
    outcome.interrupted =
        supervisor->job.interrupted && outcome.status == STATUS_SIGNAL_BASE + SIGINT;
    close_fd(&supervisor->channel);
    close_fd(&supervisor->inits_channel);
    close_fd(&supervisor->signals);
    return outcome;
}
