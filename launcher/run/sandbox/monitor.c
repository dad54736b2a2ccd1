#include "run/sandbox/monitor.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "lib/socket.h"
#include "lib/units.h"
#include "raiser/raiser.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/join/join_group.h"
#include "run/sandbox/running_commands.h"
#include "warm_up/warm_up.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    OOM_SCORE = 300
};

int monitor_begin(struct monitor *monitor)
{
    monitor->channel = monitor->inits_channel = monitor->views.exits = -1;
    monitor->view_fd = monitor->view_owner = -1;
    monitor->result = RUN_FAILED;
    monitor->signals = job_open_signals();
    int r = monitor->signals < 0 ? monitor->signals
                                 : socket_pair(&monitor->channel, &monitor->inits_channel);
    if (r < 0)
        return fail_errno(r, "cannot start the sandbox");
    /* A container's processes are the engine's, and so is their cgroup. */
    if (!monitor->spec->caps.has_image)
        monitor->cgroup = cgroup_create(monitor->spec->resources);
    r = gymfs_mounts_begin(&monitor->views);
    /* A command that has joined depends on the first command's daemons. */
    for (size_t i = HANDLE_DAEMON; r == 0 && i < HANDLES; i++)
        r = gymfs_mounts_watch(&monitor->views, monitor->join_group->handles.fds[i]);
    return r;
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

    if (!mount || gymfs_mounts_serve(&monitor->views, mount, fuse_fd) < 0)
        abort_start(monitor, STATUS_FAILED);
    else
        monitor->serves_view |= mount->kind == MOUNT_VIEW;
}

/* If the whole machine runs out of memory, the kernel is to kill in the sandbox first. */
static void raise_oom_score(pid_t init)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/oom_score_adj", init);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    char old[16] = "";

    if (fd >= 0 && pread(fd, old, sizeof old - 1, 0) > 0 && strtol(old, NULL, 10) < OOM_SCORE)
        dprintf(fd, "%d", OOM_SCORE);
}

static void on_rootfs_ready(struct monitor *monitor, const struct message *message)
{
    const struct sandbox_spec *spec = monitor->spec;
    AUTO_CLOSE int netns_helper = message->fd;

    if (monitor->abort_status)
        return;
    if (!spec->caps.has_image)
        raise_oom_score(monitor->init);
    /* init's root can be opened only until init drops its privileges. */
    if (monitor->view_path && spec->caps.has_view) {
        AUTO_FREE char *path = xasprintf("/proc/%d/root%s", monitor->init, monitor->view_path);
        monitor->view_fd = open(path, O_PATH | O_CLOEXEC);
    }
    pid_t inside = spec->host_network ? 0 : monitor->init;
    int r =
        gateway_start(&spec->net, monitor->views.session, inside, netns_helper, &monitor->gateway);
    close_fd(&netns_helper);
    if (r == 0 && monitor->companion)
        r = monitor->companion->start(monitor->companion->context, monitor->init);
    if (r < 0) {
        abort_start(monitor, STATUS_FAILED);
        return;
    }
    join_group_open(monitor->join_group, monitor->init, &monitor->views, &monitor->gateway);
    channel_send(monitor->channel, MESSAGE_PROCEED, 0);
    if (monitor->view_path && monitor->serves_view)
        warm_up_sandbox(spec->project, monitor->view_fd, monitor->init);
}

/* Older kernels look the device's number up only now, among the descriptors of this process. */
static void create_view(const struct monitor *monitor, const struct message *message)
{
    AUTO_CLOSE int context = message->fd;
    AUTO_CLOSE int device = channel_receive_fd(monitor->channel);
    AUTO_FREE char *number = xasprintf("%d", device);

    if (fsconfig(context, FSCONFIG_SET_STRING, "fd", number, 0) == 0)
        fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
    close_fd(&context);
    channel_send(monitor->channel, MESSAGE_PROCEED, 0);
}

/* The daemon cannot exit while gym has the view open. */
static void release_view(struct monitor *monitor)
{
    close_fd(&monitor->view_fd);
    close_fd(&monitor->view_owner);
}

static void start_command(struct monitor *monitor)
{
    if (monitor->abort_status || monitor->view_left_early)
        return;
    job_begin(&monitor->job, monitor->channel, monitor->init);
    channel_send(monitor->channel, MESSAGE_PROCEED, 0);
    monitor->result.started = true;
    if (monitor->view_fd >= 0 && !monitor->spec->read_only)
        raiser_start_for_sandbox(monitor->views.session, monitor->view_fd, monitor->view_owner,
                                 monitor->init);
    release_view(monitor);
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
    else if (message->kind == MESSAGE_CREATE_VIEW)
        create_view(monitor, message);
    else if (message->kind == MESSAGE_VIEW_ROOT)
        monitor->view_fd = message->fd;
    else if (message->kind == MESSAGE_VIEW_OWNER)
        monitor->view_owner = message->fd;
    else if (message->kind == MESSAGE_ROOTFS_READY)
        on_rootfs_ready(monitor, message);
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
    monitor->hits.memory |= message->kind == MESSAGE_MEMORY_LIMIT;
    monitor->hits.processes |= message->kind == MESSAGE_PROCESS_LIMIT;
}

static void on_signal(struct monitor *monitor)
{
    struct signalfd_siginfo info;

    if (read(monitor->signals, &info, sizeof info) != sizeof info)
        return;
    int signal = (int)info.ssi_signo;
    if (signal == SIGCHLD || info.ssi_pid == (uint32_t)getpid())
        return;
    bool asks_to_end =
        signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
    monitor->result.stopped |= signal == STOP_SIGNAL;
    if (signal == STOP_SIGNAL && monitor->result.started)
        channel_send(monitor->channel, MESSAGE_END, 0);
    else if (signal == STOP_SIGNAL)
        abort_start(monitor, STATUS_SIGNAL_BASE + SIGTERM);
    else if (monitor->result.started)
        job_pass_in(&monitor->job, signal, info.ssi_code == SI_KERNEL);
    else if (asks_to_end && !signal_is_ignored(signal))
        abort_start(monitor, STATUS_SIGNAL_BASE + signal);
}

static void on_alarm(struct monitor *monitor)
{
    monitor->was_alarmed = true;
    if (monitor->result.started)
        channel_send(monitor->channel, MESSAGE_END, 0);
    else
        abort_start(monitor, STATUS_FAILED);
}

/* init closes the channel before its mounts go, so a daemon that exits before then is early. */
static void serve_init(struct monitor *monitor)
{
    for (struct message message;;) {
        struct pollfd waiting[] = {
            {monitor->channel, POLLIN, 0},
            {monitor->signals, POLLIN, 0},
            {monitor->view_left_early ? -1 : monitor->views.exits, POLLIN, 0},
            {monitor->companion && !monitor->was_alarmed ? monitor->companion->alarm : -1, POLLIN,
             0}};
        if (poll(waiting, LENGTH(waiting), -1) < 0)
            continue;
        if (waiting[0].revents) {
            if (!channel_receive(monitor->channel, &message))
                return;
            on_message(monitor, &message);
        } else if (waiting[1].revents) {
            on_signal(monitor);
        } else if (waiting[3].revents) {
            on_alarm(monitor);
        } else {
            monitor->view_left_early = true;
            channel_send(monitor->channel, MESSAGE_END, 0);
        }
    }
}

bool monitor_watch(struct monitor *monitor, pid_t init)
{
    struct run_result *result = &monitor->result;
    int status = W_EXITCODE(STATUS_FAILED, 0);

    monitor->init = init;
    close_fd(&monitor->inits_channel);
    serve_init(monitor);
    release_view(monitor);
    waitpid(init, &status, 0);
    result->status = shell_status(status);
    if (result->started)
        job_end(&monitor->job, result->status > STATUS_SIGNAL_BASE);
    return WIFEXITED(status);
}

static void report_hits(const struct monitor *monitor)
{
    struct resource_limits limits = monitor->spec->resources;
    struct limit_hits kernels =
        monitor->cgroup.dir ? cgroup_hits(monitor->cgroup.dir) : monitor->hits;

    if (limits.memory && (kernels.memory || monitor->hits.memory))
        log_error("the memory limit of %s was reached, so the largest process was killed; "
                  "--max-memory raises it",
                  size_format(limits.memory).text);
    if (limits.processes && (kernels.processes || monitor->hits.processes))
        log_error("the limit of %" PRIu64
                  " processes and threads was reached, so what started them "
                  "failed or was killed; --max-processes raises it",
                  limits.processes);
}

struct run_result monitor_end(struct monitor *monitor)
{
    struct run_result result = monitor->result;
    const struct companion *companion = monitor->companion;
    bool companion_failed = companion && companion->end(companion->context) < 0;
    bool serves_others = join_group_leave(monitor->join_group) && !monitor->spec->joins_sandbox;

    report_hits(monitor);
    cgroup_remove(&monitor->cgroup);
    if (serves_others)
        gateway_abandon(&monitor->gateway);
    gateway_stop(&monitor->gateway);
    int ended = gymfs_mounts_end(&monitor->views, serves_others);
    if (ended == 0 && monitor->view_left_early)
        log_error("gymfs, which serves the view, was stopped before the command ended");
    result.view_failed = ended < 0 || monitor->view_left_early;
    if (monitor->abort_status)
        result.status = monitor->abort_status;
    else if (result.view_failed || companion_failed)
        result.status = STATUS_FAILED;
    else if (result.timed_out)
        result.status = STATUS_TIMED_OUT;
    else if (result.stopped)
        result.status = STATUS_SIGNAL_BASE + SIGTERM;
    result.interrupted = monitor->job.interrupted && result.status == STATUS_SIGNAL_BASE + SIGINT;
    close_fd(&monitor->channel);
    close_fd(&monitor->inits_channel);
    close_fd(&monitor->signals);
    return result;
}
