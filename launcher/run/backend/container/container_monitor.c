#include "run/backend/container/container_monitor.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/backend/container/bootstrap.h"
#include "run/backend/container/console.h"
#include "run/backend/container/engine.h"
#include "run/backend/container/volumes.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/job_control.h"
#include <fcntl.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    TIMEOUT_MS = 30000 /* for the engine to remove a container that has ended */
};

enum slot {
    FROM_INIT,
    FROM_GYM,
    SIGNALS,
    CONSOLE,
    SLOTS = CONSOLE + CONSOLE_SLOTS,
};

struct container_monitor {
    int gym;
    int init;
    int signals;
    int status; /* -1 until init has told it */
    struct console console;
};

/* The image had a hand in what runs there, so no other message gets through to gym. */
static bool is_news(enum message_kind kind)
{
    return kind == MESSAGE_READY || kind == MESSAGE_SUSPENDED || kind == MESSAGE_TERMINAL ||
           kind == MESSAGE_MINUTE_LEFT || kind == MESSAGE_TIMED_OUT;
}

static bool pass_out(struct container_monitor *container_monitor)
{
    struct message message;

    if (!channel_receive(container_monitor->init, &message))
        return false;
    AUTO_CLOSE int fd = message.fd;
    if (message.kind == MESSAGE_SUSPENDED) {
        console_release(&container_monitor->console);
        container_monitor->console.suspended = true;
    }
    if (message.kind == MESSAGE_DESCRIPTOR && fcntl(fd, F_SETFL, O_NONBLOCK) == 0)
        container_monitor->console.master = take_fd(&fd);
    else if (message.kind == MESSAGE_EXITED)
        container_monitor->status = message.signal;
    else if (message.kind == MESSAGE_ROOTFS_READY)
        channel_post(container_monitor->gym, &message);
    else if (is_news(message.kind))
        channel_send(container_monitor->gym, message.kind, message.signal);
    return true;
}

static bool pass_in(struct container_monitor *container_monitor)
{
    struct message message;

    if (!channel_receive(container_monitor->gym, &message))
        return false;
    if (message.kind == MESSAGE_SIGNAL_JOB && message.signal == SIGCONT)
        container_monitor->console.suspended = false;
    channel_send(container_monitor->init, message.kind, message.signal);
    return true;
}

/* The user's terminal takes this process for the job. */
static void on_signal(struct container_monitor *container_monitor)
{
    struct signalfd_siginfo info;

    if (read(container_monitor->signals, &info, sizeof info) != sizeof info ||
        info.ssi_code != SI_KERNEL)
        return;
    if (info.ssi_signo == SIGWINCH) {
        console_resize(&container_monitor->console);
        return;
    }
    channel_send(container_monitor->gym, MESSAGE_TERMINAL, (int)info.ssi_signo);
    channel_send(container_monitor->init, MESSAGE_SIGNAL_JOB, (int)info.ssi_signo);
}

static void mediate(struct container_monitor *container_monitor)
{
    for (bool both_there = true; both_there;) {
        struct pollfd slots[SLOTS] = {[FROM_INIT] = {container_monitor->init, POLLIN, 0},
                                      [FROM_GYM] = {container_monitor->gym, POLLIN, 0},
                                      [SIGNALS] = {container_monitor->signals, POLLIN, 0}};
        if (poll(slots, SLOTS, console_prepare(&container_monitor->console, slots + CONSOLE)) <= 0)
            continue;
        console_serve(&container_monitor->console, slots + CONSOLE);
        if (slots[SIGNALS].revents)
            on_signal(container_monitor);
        if (slots[FROM_INIT].revents)
            both_there = pass_out(container_monitor);
        else if (slots[FROM_GYM].revents)
            both_there = pass_in(container_monitor);
    }
}

/* Returns the status that init has told, or -1. */
static int attend(const struct container_monitor_args *monitor_args, int gym, int init)
{
    struct container_monitor container_monitor = {
        gym, init, job_open_signals(), -1, {.master = -1}};

    if (bootstrap_send(init, monitor_args->spec, monitor_args->mask) == 0)
        mediate(&container_monitor);
    console_release(&container_monitor.console);
    close_fd(&container_monitor.console.master);
    close_fd(&container_monitor.signals);
    return container_monitor.status;
}

/* Returns init's channel; -ECHILD if the engine has given up, and -ECANCELED if gym has. */
static int await_call(int listener, int client, int gym)
{
    struct pollfd slots[] = {{listener, POLLIN, 0}, {client, POLLIN, 0}, {gym, 0, 0}};

    while (poll(slots, LENGTH(slots), -1) < 0)
        continue;
    if (slots[0].revents)
        return checked(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
    return slots[2].revents ? -ECANCELED : -ECHILD;
}

/* The engine's program exits with the status of the container's first process. */
static int await_exit(int client)
{
    siginfo_t end = {0};

    if (poll(&(struct pollfd){client, POLLIN, 0}, 1, TIMEOUT_MS) == 0)
        pidfd_send_signal(client, SIGKILL, NULL, 0);
    waitid(P_PIDFD, (id_t)client, &end, WEXITED);
    return end.si_code == CLD_EXITED ? end.si_status : -ECHILD;
}

static int start_client(const struct container_monitor_args *monitor_args, int complaints)
{
    const struct engine *engine = &monitor_args->spec->engine;
    int r = engine_save_id(engine, monitor_args->name, monitor_args->rundir->fd);
    pid_t pid = r < 0 ? r
                      : engine_start(engine, WORDS_OF(monitor_args->args),
                                     (int[]){-1, complaints, complaints});

    r = pid < 0 ? pid : checked(pidfd_open(pid, 0));
    return r < 0 ? fail_errno(r, "cannot run %s", engine_name(engine)) : r;
}

static int explain(const struct engine *engine, int complaints, const char *failure)
{
    AUTO_FREE char *said = engine_stderr(complaints);

    log_error("%s %s:\n%s", engine_name(engine), failure, *said ? said : "It gave no reason.");
    return STATUS_FAILED;
}

static int run_container(const struct container_monitor_args *monitor_args, int gym, int listener)
{
    const struct engine *engine = &monitor_args->spec->engine;
    AUTO_CLOSE int complaints = memory_file(NULL, 0);
    AUTO_CLOSE int client = start_client(monitor_args, complaints);
    int init = client < 0 ? client : await_call(listener, client, gym);

    /* Nobody else may call: what is handed over is for init alone. */
    close(listener);
    if (client < 0)
        return STATUS_FAILED;
    int told = init < 0 ? -1 : attend(monitor_args, gym, init);
    if (init >= 0)
        close(init);
    int status = await_exit(client);
    if (init == -ECANCELED)
        return STATUS_FAILED;
    if (init < 0)
        return explain(engine, complaints, "cannot start the container");
    /* Otherwise something went wrong in the engine, and the container may be left. */
    if (status >= 0 && status == told)
        engine_drop_id(monitor_args->rundir->fd);
    if (told >= 0 || status > 0)
        return told >= 0 ? told : status;
    return explain(engine, complaints, "has lost the container");
}

int container_monitor_run(const struct container_monitor_args *monitor_args, int channel)
{
    if (volumes_mount_views(monitor_args->spec, monitor_args->session, monitor_args->rundir,
                            channel) < 0)
        return STATUS_FAILED;
    int listener =
        socket_listen_in(monitor_args->rundir->fd, CONTAINER_MONITOR_SOCKET, SOCK_SEQPACKET);
    if (listener < 0) {
        log_with_cause(listener, "cannot make a socket in %s", monitor_args->rundir->dir);
        return STATUS_FAILED;
    }
    int status = run_container(monitor_args, channel, listener);
    engine_remove_saved(monitor_args->rundir->fd);
    return status;
}
