#include "run/sandbox/init.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/exec_error.h"
#include "run/sandbox/job_control.h"
#include "run/sandbox/namespaces.h"
#include "run/sandbox/proc_tree.h"
#include "run/sandbox/streams.h"
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

enum {
    GRACE_MS = 5000, /* from TERM to KILL */
    WARNING_MS = 60 * 1000,
};

struct init {
    bool has_namespace;
    pid_t command;
    int channel;
    int signals;
    int timer;
    struct streams streams;
    bool owes_warning; /* the timer is set for that */
    bool ending;
    int status; /* -1 until it is time to exit */
};

static int exec_command(const struct sandbox_spec *spec, const sigset_t *mask)
{
    char **argv = (char **)spec->argv.items;

    /* Without a PID namespace, nothing else ties the command to an init that is killed. */
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    /* There, init itself stays unsealed, for fusermount3 is set-uid. */
    if (spec->mode == MODE_DIRECTORY && drop_privileges() < 0)
        return STATUS_FAILED;
    environ = (char **)spec->env.items;
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    if (errno != ENOENT && errno != ENOTDIR) {
        log_with_cause(negative_errno(), "cannot run %s", argv[0]);
        return STATUS_NOT_EXECUTABLE;
    }
    exec_error_explain(argv[0], spec->mode);
    return STATUS_NOT_FOUND;
}

static void set_timer(const struct init *init, uint64_t ms)
{
    struct itimerspec once = {.it_value = {(time_t)(ms / 1000), (long)(ms % 1000) * 1000000}};

    timerfd_settime(init->timer, 0, &once, NULL);
}

static void signal_all(const struct init *init, int signal)
{
    /* For PID 1 of a namespace, -1 is every other process in it. */
    if (init->has_namespace)
        kill(-1, signal);
    else
        proc_tree_signal(signal);
}

static void begin_ending(struct init *init)
{
    if (init->ending)
        return;
    init->ending = true;
    signal_all(init, SIGTERM);
    signal_all(init, SIGCONT);
    set_timer(init, GRACE_MS);
}

static void on_timer(struct init *init)
{
    if (init->ending) {
        init->status = STATUS_SIGNAL_BASE + SIGKILL;
    } else if (init->owes_warning) {
        init->owes_warning = false;
        channel_send(init->channel, MESSAGE_MINUTE_LEFT, 0);
        set_timer(init, WARNING_MS);
    } else {
        channel_send(init->channel, MESSAGE_TIMED_OUT, 0);
        begin_ending(init);
    }
}

static void reap(struct init *init)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (pid != init->command)
            continue;
        if (WIFSTOPPED(status))
            channel_send(init->channel, MESSAGE_SUSPENDED, WSTOPSIG(status));
        else
            init->status = shell_status(status);
    }
}

static void on_signal(struct init *init)
{
    struct signalfd_siginfo info;

    if (read(init->signals, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == SIGCHLD)
        reap(init);
    else if (info.ssi_code == SI_KERNEL)
        channel_send(init->channel, MESSAGE_TERMINAL, (int)info.ssi_signo);
}

/* A shell with job control leaves init's process group for one of its own. */
static void signal_job(const struct init *init, int signal)
{
    pid_t group = getpgid(init->command);

    kill(group > 1 ? -group : 0, signal);
}

static void on_message(struct init *init)
{
    struct message message;

    if (!channel_receive(init->channel, &message))
        init->status = STATUS_FAILED;
    else if (message.kind == MESSAGE_SIGNAL_COMMAND)
        kill(init->command, message.signal);
    else if (message.kind == MESSAGE_SIGNAL_JOB)
        signal_job(init, message.signal);
    else if (message.kind == MESSAGE_END)
        begin_ending(init);
}

static int serve(struct init *init)
{
    enum {
        SIGNALS,
        CHANNEL,
        TIMER,
        STREAMS,
        SLOTS = STREAMS + STREAM_COUNT
    };
    struct pollfd slots[SLOTS] = {[SIGNALS] = {init->signals, POLLIN, 0},
                                  [CHANNEL] = {init->channel, POLLIN, 0},
                                  [TIMER] = {init->timer, POLLIN, 0}};

    while (init->status < 0) {
        streams_prepare(&init->streams, slots + STREAMS);
        if (poll(slots, SLOTS, -1) < 0)
            continue;
        streams_serve(&init->streams, slots + STREAMS);
        if (slots[TIMER].revents)
            on_timer(init);
        else if (slots[CHANNEL].revents)
            on_message(init);
        else if (slots[SIGNALS].revents)
            on_signal(init);
    }
    streams_end(&init->streams);
    return init->status == 0 && init->streams.has_failed ? STATUS_FAILED : init->status;
}

int init_begin(int channel, int other_fd)
{
    prctl(PR_SET_NAME, "init");
    int r = close_all_but(STDERR_FILENO + 1, (int[]){channel, other_fd}, 2);
    return r < 0 ? fail_errno(r, "cannot close descriptors (gym needs Linux 5.12)") : 0;
}

int init_run(const struct sandbox_spec *spec, int channel, const sigset_t *mask)
{
    struct init init = {.has_namespace = is_walled(spec->mode),
                        .channel = channel,
                        .signals = job_open_signals(),
                        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                        .owes_warning = spec->timeout_ms > WARNING_MS,
                        .status = -1};

    if (!channel_ask(channel, MESSAGE_READY))
        return STATUS_FAILED;
    int r = streams_open(&init.streams, spec->mode != MODE_NONE);
    init.command = r < 0 || init.signals < 0 || init.timer < 0 ? -1 : fork();
    if (init.command < 0) {
        log_with_cause(negative_errno(), "cannot start the command");
        return STATUS_FAILED;
    }
    if (init.command == 0) {
        streams_adopt(&init.streams);
        _exit(exec_command(spec, mask));
    }
    streams_begin(&init.streams);
    set_timer(&init, spec->timeout_ms - (init.owes_warning ? WARNING_MS : 0));
    return serve(&init);
}
