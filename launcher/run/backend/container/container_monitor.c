/*
 * The container monitor stands in for init on the host, because a container's processes are the
 * engine's children and not gym's. It mounts the views, starts the container, and carries init's
 * messages (channel.h) and its terminal (console.h) both ways.
 */
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/backend/container/console.h"
#include "run/backend/container/container.h"
#include "run/backend/container/engine.h"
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

enum monitor_slot {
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

/* The container is not trusted, so only these of its messages get through to gym. */
static bool may_pass_out(enum message_kind kind)
{
    return kind == MESSAGE_READY || kind == MESSAGE_SUSPENDED || kind == MESSAGE_TERMINAL ||
           kind == MESSAGE_MINUTE_LEFT || kind == MESSAGE_TIMED_OUT ||
           kind == MESSAGE_MEMORY_LIMIT || kind == MESSAGE_PROCESS_LIMIT;
}

static bool pass_out(struct container_monitor *monitor)
{
    struct message message;

    if (!channel_receive(monitor->init, &message))
        return false;
    AUTO_CLOSE int fd = message.fd;
    if (message.kind == MESSAGE_SUSPENDED) {
        console_release(&monitor->console);
        monitor->console.suspended = true;
    }
    if (message.kind == MESSAGE_DESCRIPTOR && fcntl(fd, F_SETFL, O_NONBLOCK) == 0)
        monitor->console.master = take_fd(&fd);
    else if (message.kind == MESSAGE_EXITED)
        monitor->status = message.signal;
    else if (message.kind == MESSAGE_ROOTFS_READY)
        channel_post(monitor->gym, &message);
    else if (may_pass_out(message.kind))
        channel_send(monitor->gym, message.kind, message.signal);
    return true;
}

static bool pass_in(struct container_monitor *monitor)
{
    struct message message;

    if (!channel_receive(monitor->gym, &message))
        return false;
    if (message.kind == MESSAGE_SIGNAL_JOB && message.signal == SIGCONT)
        monitor->console.suspended = false;
    channel_send(monitor->init, message.kind, message.signal);
    return true;
}

/* The user's terminal takes this process for the job. */
static void on_signal(struct container_monitor *monitor)
{
    struct signalfd_siginfo info;

    if (read(monitor->signals, &info, sizeof info) != sizeof info || info.ssi_code != SI_KERNEL)
        return;
    if (info.ssi_signo == SIGWINCH) {
        console_resize(&monitor->console);
        return;
    }
    channel_send(monitor->gym, MESSAGE_TERMINAL, (int)info.ssi_signo);
    channel_send(monitor->init, MESSAGE_SIGNAL_JOB, (int)info.ssi_signo);
}

/* Returns the status that init has told, or -1. */
static int serve_container(const struct container *container, int gym, int init)
{
    struct container_monitor monitor = {gym, init, job_open_signals(), -1, {.master = -1}};
    bool is_connected = bootstrap_send(init, container->spec, container->mask) == 0;

    while (is_connected) {
        struct pollfd slots[SLOTS] = {[FROM_INIT] = {init, POLLIN, 0},
                                      [FROM_GYM] = {gym, POLLIN, 0},
                                      [SIGNALS] = {monitor.signals, POLLIN, 0}};
        if (poll(slots, SLOTS, console_prepare(&monitor.console, slots + CONSOLE)) <= 0)
            continue;
        console_serve(&monitor.console, slots + CONSOLE);
        if (slots[SIGNALS].revents)
            on_signal(&monitor);
        if (slots[FROM_INIT].revents)
            is_connected = pass_out(&monitor);
        else if (slots[FROM_GYM].revents)
            is_connected = pass_in(&monitor);
    }
    console_release(&monitor.console);
    close_fd(&monitor.console.master);
    close_fd(&monitor.signals);
    return monitor.status;
}

/* Returns the status of the container's first process, or -1 if the engine's program is killed. */
static int await_exit(int client)
{
    siginfo_t end = {0};

    if (poll(&(struct pollfd){client, POLLIN, 0}, 1, TIMEOUT_MS) == 0)
        pidfd_send_signal(client, SIGKILL, NULL, 0);
    waitid(P_PIDFD, (id_t)client, &end, WEXITED);
    return end.si_code == CLD_EXITED ? end.si_status : -1;
}

/* Starts the engine's program, and returns a pidfd. */
static int start_client(const struct container *container, int errors)
{
    int r = engine_save_id(container->engine, container->name, container->rundir.fd);

    if (r < 0)
        return r;
    pid_t pid =
        engine_start(container->engine, WORDS_OF(&container->args), (int[]){-1, errors, errors});
    return pid < 0 ? pid : checked(pidfd_open(pid, 0));
}

static int explain(const struct engine *engine, int errors, const char *failure)
{
    AUTO_FREE char *text = engine_output(errors);
    const char *advice = "";

    if (strstr(text, "bind source path does not exist"))
        advice =
            "\nThe engine does not see gym's files. If it is a snap, set TMPDIR to a directory "
            "in your home. If it runs in a virtual machine, as with Colima or Lima, or outside "
            "the container that gym is in, use --mode process.";
    return fail(STATUS_FAILED, "%s %s:\n%s%s", engine_name(engine), failure,
                *text ? text : "It gave no reason.", advice);
}

/* Takes `listener` over. Returns the status to exit with. */
static int run_container(const struct container *container, int gym, int listener)
{
    AUTO_CLOSE int errors = memory_file(NULL, 0);
    AUTO_CLOSE int client = start_client(container, errors);
    struct pollfd slots[] = {{listener, POLLIN, 0}, {client, POLLIN, 0}, {gym, 0, 0}};

    if (client < 0)
        return fail_status(STATUS_FAILED, client, "cannot run %s", engine_name(container->engine));
    TEMP_FAILURE_RETRY(poll(slots, LENGTH(slots), -1));
    int init = slots[0].revents ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    /* Nobody else may connect, because what is handed over is for init alone. */
    close(listener);
    if (init < 0) {
        bool gym_has_left = !slots[0].revents && slots[2].revents;
        await_exit(client);
        return gym_has_left ? STATUS_FAILED
                            : explain(container->engine, errors, "cannot start the container");
    }
    int told = serve_container(container, gym, init);
    close(init);
    int status = await_exit(client);
    /* If the two differ, something went wrong in the engine, and the container may be left. */
    if (status >= 0 && status == told)
        engine_drop_id(container->rundir.fd);
    if (told >= 0)
        return told;
    return status > 0 ? status : explain(container->engine, errors, "has lost the container");
}

int container_monitor_run(const struct container *container, int channel)
{
    if (volumes_mount_views(container, channel) < 0)
        return STATUS_FAILED;
    int listener = socket_listen_in(container->rundir.fd, MONITOR_SOCKET, SOCK_SEQPACKET);
    if (listener < 0)
        return fail_status(STATUS_FAILED, listener, "cannot make a socket in %s",
                           container->rundir.dir);
    int status = run_container(container, channel, listener);
    engine_remove_saved(container->rundir.fd);
    return status;
}
