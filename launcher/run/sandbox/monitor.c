#include "run/sandbox/monitor.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "lib/socket.h"
#include "lib/units.h"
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

int monitor_begin(struct monitor *monitor, const struct sandbox_spec *spec,
                  const struct session *session)
{
    *monitor = (struct monitor){.spec = spec,
                                .session = session,
                                .channel = -1,
                                .inits_channel = -1,
                                .signals = job_open_signals(),
                                .result.status = STATUS_FAILED};
    int r = socket_pair(&monitor->channel, &monitor->inits_channel);
    int watching = gymfs_mounts_begin(&monitor->views, session);
    if (r == 0)
        r = monitor->signals < 0 ? monitor->signals : watching;
    return r < 0 ? fail_errno(r, "cannot start the sandbox")
                 : gymfs_mounts_keep(&monitor->views, spec);
}

static void abort_start(struct monitor *monitor, int status)
{
    monitor->abort_status = status;
    kill(monitor->init, SIGKILL);
}

static void serve_view(struct monitor *monitor, const struct message *message)
{
    /* With a copy left here, the view would hang rather than fail if the daemon died. */
    AUTO_CLOSE int fuse_fd = message->fd;
    const struct mount *mount = vec_at(&monitor->spec->mounts, message->mount);

    if (!mount || gymfs_mounts_serve(&monitor->views, monitor->spec, mount, fuse_fd) < 0)
        abort_start(monitor, STATUS_FAILED);
}

static void open_gateway(struct monitor *monitor, const struct message *message)
{
    AUTO_CLOSE int netns_helper = message->fd;
    const struct sandbox_spec *spec = monitor->spec;
    pid_t inside = spec->host_network ? 0 : monitor->init;

    if (monitor->abort_status)
        return;
    if (gateway_start(&spec->net, monitor->session, inside, netns_helper, &monitor->gateway) < 0) {
        abort_start(monitor, STATUS_FAILED);
        return;
    }
    join_group_open(spec->join_group, spec, monitor->init, &monitor->views, &monitor->gateway);
    channel_send(monitor->channel, MESSAGE_PROCEED, 0);
}

/*
 * Only until init seals itself, and only a view that is new. A container's views may be in Podman's
 * namespaces.
 */
static int open_new_view(const struct monitor *monitor)
{
    const struct sandbox_spec *spec = monitor->spec;

    if (spec->mode == MODE_DOCKER || !gymfs_mounts_have_new_one(&monitor->views))
        return -EOPNOTSUPP;
    AUTO_FREE char *view = fake_root_path(spec, monitor->session, spec->project);
    AUTO_FREE char *path = xasprintf("/proc/%d/root%s", monitor->init, view);
    return checked(open(path, O_PATH | O_CLOEXEC));
}

static void on_furnished(struct monitor *monitor, const struct message *message)
{
    AUTO_CLOSE int view = open_new_view(monitor);

    open_gateway(monitor, message);
    warm_up_sandbox(monitor->spec->project, view, monitor->init);
}

static void start_command(struct monitor *monitor)
{
    if (monitor->abort_status || monitor->view_left_early)
        return;
    job_begin(&monitor->job, monitor->channel, monitor->init);
    channel_send(monitor->channel, MESSAGE_PROCEED, 0);
    monitor->result.started = true;
}

/* A full-screen program soon draws over the words, so the bell rings too. */
static void warn_of_time_limit(const struct sandbox_spec *spec)
{
    if (isatty(STDERR_FILENO))
        fputs("\a\r\n", stderr);
    log_warning("the time limit of %s ends the command in one minute",
                duration_format(spec->timeout_ms).text);
}

static void on_message(struct monitor *monitor, const struct message *message)
{
    if (message->kind == MESSAGE_MOUNTED)
        serve_view(monitor, message);
    else if (message->kind == MESSAGE_ROOTFS_READY)
        on_furnished(monitor, message);
    else if (message->kind == MESSAGE_READY)
        start_command(monitor);
    else if (message->kind == MESSAGE_SUSPENDED)
        job_suspend(&monitor->job, message->signal);
    else if (message->kind == MESSAGE_TERMINAL)
        job_pass_out(&monitor->job, message->signal);
    else if (message->kind == MESSAGE_MINUTE_LEFT)
        warn_of_time_limit(monitor->spec);
    else if (message->kind == MESSAGE_TIMED_OUT)
        monitor->result.timed_out = true;
}

static bool ends_start(int signal)
{
    if (signal != SIGHUP && signal != SIGINT && signal != SIGQUIT && signal != SIGTERM)
        return false;
    return !signal_is_ignored(signal);
}

static void on_signal(struct monitor *monitor)
{
    struct signalfd_siginfo info;

    if (read(monitor->signals, &info, sizeof info) != sizeof info)
        return;
    int signal = (int)info.ssi_signo;
    if (signal == SIGCHLD || info.ssi_pid == (uint32_t)getpid())
        return;
    if (monitor->result.started)
        job_pass_in(&monitor->job, signal, info.ssi_code == SI_KERNEL);
    else if (ends_start(signal))
        abort_start(monitor, STATUS_SIGNAL_BASE + signal);
}

static void on_daemon_exit(struct monitor *monitor)
{
    monitor->view_left_early = true;
    channel_send(monitor->channel, MESSAGE_END, 0);
}

/* Init closes the channel before its mounts go, so a daemon that exits before then is early. */
static void supervise(struct monitor *monitor)
{
    for (struct message message;;) {
        struct pollfd waiting[] = {
            {monitor->channel, POLLIN, 0},
            {monitor->signals, POLLIN, 0},
            {monitor->view_left_early ? -1 : monitor->views.exits, POLLIN, 0}};
        if (poll(waiting, LENGTH(waiting), -1) < 0)
            continue;
        if (!waiting[0].revents && waiting[1].revents)
            on_signal(monitor);
        else if (!waiting[0].revents)
            on_daemon_exit(monitor);
        else if (channel_receive(monitor->channel, &message))
            on_message(monitor, &message);
        else
            return;
    }
}

bool monitor_watch(struct monitor *monitor, pid_t init)
{
    struct run_result *result = &monitor->result;
    int status = W_EXITCODE(STATUS_FAILED, 0);

    monitor->init = init;
    close_fd(&monitor->inits_channel);
    supervise(monitor);
    waitpid(init, &status, 0);
    result->status = shell_status(status);
    if (result->started)
        job_end(&monitor->job, result->status > STATUS_SIGNAL_BASE);
    return WIFEXITED(status);
}

static int finish_views(struct monitor *monitor, bool serve_on)
{
    int r = gymfs_mounts_end(&monitor->views, serve_on);
    int saved = gymfs_mounts_save_overlays(&monitor->views, monitor->spec);

    if (r == 0 && monitor->view_left_early)
        return fail(-EIO, "gymfs, which serves the view, was stopped before the command ended");
    return r < 0 ? r : saved;
}

struct run_result monitor_end(struct monitor *monitor)
{
    struct run_result result = monitor->result;
    bool serves_others = join_group_leave(monitor->spec->join_group) && !monitor->spec->joins;

    if (serves_others)
        gateway_abandon(&monitor->gateway);
    gateway_stop(&monitor->gateway);
    result.view_failed = finish_views(monitor, serves_others) < 0;
    if (monitor->abort_status)
        result.status = monitor->abort_status;
    else if (result.view_failed)
        result.status = STATUS_FAILED;
    else if (result.timed_out)
        result.status = STATUS_TIMED_OUT;
    result.interrupted = monitor->job.interrupted && result.status == STATUS_SIGNAL_BASE + SIGINT;
    close_fd(&monitor->channel);
    close_fd(&monitor->inits_channel);
    close_fd(&monitor->signals);
    return result;
}
