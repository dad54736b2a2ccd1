#include "run/sandbox/init.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/str.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/isolation.h"
#include "run/sandbox/job_control.h"
#include "run/sandbox/proc_tree.h"
#include "run/sandbox/resource_check.h"
#include "run/sandbox/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

enum {
    GRACE_MS = 5000, /* from TERM to KILL */
    WARNING_MS = 60 * 1000,
    HEAD_SIZE = 256, /* all that the kernel reads of a script */
};

struct init {
    bool has_pid_namespace;
    pid_t command;
    int channel;
    int signals;
    int timer;
    struct streams streams;
    struct resource_check resources;
    struct limit_hits reported;
    bool warning_is_due; /* the timer is set for the warning, and not yet for the limit */
    bool ending;
    int status; /* -1 until it is time to exit */
};

/* NULL if `program` is no script. */
static char *interpreter_of(const char *program)
{
    AUTO_CLOSE int fd = open(program, O_RDONLY | O_CLOEXEC);
    char head[HEAD_SIZE + 1] = {0};

    if (fd < 0 || pread_full(fd, head, HEAD_SIZE, 0) < 0 || !starts_with(head, "#!"))
        return NULL;
    const char *name = head + 2 + strspn(head + 2, " \t");
    return xstrndup(name, strcspn(name, " \t\n"));
}

/* execvp() gives one error for a missing program and for its missing interpreter. */
static void explain_not_found(const char *command, const char *where)
{
    AUTO_FREE char *program = program_find(command);
    AUTO_FREE char *interpreter = program ? interpreter_of(program) : NULL;

    if (!program && strchr(command, ' ') && *command != '/')
        log_error("%s: not found; a whole command line needs a shell, as in -- sh -c 'make && make "
                  "check'",
                  command);
    else if (!program)
        log_error("%s: not found%s", command, where);
    else if (!interpreter)
        log_error("%s: the loader that it was linked for is not found%s", command, where);
    else if (strchr(interpreter, '\r'))
        log_error("%s: its #! line ends in a carriage return; give it Unix line endings", command);
    else if (access(interpreter, X_OK) == 0)
        log_error("%s: what its interpreter %s needs is not found%s", command, interpreter, where);
    else
        log_error("%s: its interpreter %s is not found%s", command, interpreter, where);
}

static int exec_command(const struct sandbox_spec *spec, const struct init_options *options,
                        const sigset_t *mask)
{
    char **argv = (char **)spec->argv.items;

    /* Without a PID namespace, nothing else ties the command to an init that is killed. */
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    if (options->drops_privileges && drop_privileges() < 0)
        return STATUS_FAILED;
    environ = (char **)spec->env.items;
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    if (errno != ENOENT && errno != ENOTDIR)
        return fail_status(STATUS_NOT_EXECUTABLE, negative_errno(), "cannot run %s", argv[0]);
    explain_not_found(argv[0], options->not_found_hint ?: "");
    return STATUS_NOT_FOUND;
}

static void set_timer(const struct init *init, uint64_t ms)
{
    struct itimerspec once = {.it_value = {(time_t)(ms / 1000), (long)(ms % 1000) * 1000000}};

    timerfd_settime(init->timer, 0, &once, NULL);
}

static void begin_ending(struct init *init)
{
    if (init->ending)
        return;
    init->ending = true;
    /* In a PID namespace, -1 means every other process of that namespace. */
    if (init->has_pid_namespace) {
        kill(-1, SIGTERM);
        kill(-1, SIGCONT);
    } else {
        proc_tree_signal(SIGTERM);
        proc_tree_signal(SIGCONT);
    }
    set_timer(init, GRACE_MS);
}

static void on_timer(struct init *init)
{
    if (init->ending) {
        init->status = STATUS_SIGNAL_BASE + SIGKILL;
    } else if (init->warning_is_due) {
        init->warning_is_due = false;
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

static void report_hits(struct init *init, struct limit_hits hits)
{
    if (hits.memory && !init->reported.memory)
        channel_send(init->channel, MESSAGE_MEMORY_LIMIT, 0);
    if (hits.processes && !init->reported.processes)
        channel_send(init->channel, MESSAGE_PROCESS_LIMIT, 0);
    init->reported.memory |= hits.memory;
    init->reported.processes |= hits.processes;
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
        int pause_ms = resource_check_run(&init->resources);
        report_hits(init, init->resources.hits);
        if (poll(slots, SLOTS, pause_ms) <= 0)
            continue;
        streams_serve(&init->streams, slots + STREAMS);
        if (slots[TIMER].revents)
            on_timer(init);
        else if (slots[CHANNEL].revents)
            on_message(init);
        else if (slots[SIGNALS].revents)
            on_signal(init);
    }
    resource_check_finish(&init->resources);
    report_hits(init, init->resources.hits);
    streams_end(&init->streams);
    return init->status == 0 && init->streams.has_failed ? STATUS_FAILED : init->status;
}

int init_begin(int channel, int other_fd)
{
    prctl(PR_SET_NAME, "init");
    int r = close_all_but(STDERR_FILENO + 1, (int[]){channel, other_fd}, 2);
    return r < 0 ? fail_errno(r, "cannot close descriptors (gym needs Linux 5.12)") : 0;
}

int init_run(const struct sandbox_spec *spec, const struct init_options *options, int channel,
             const sigset_t *mask)
{
    struct init init = {.has_pid_namespace = options->has_pid_namespace,
                        .channel = channel,
                        .signals = job_open_signals(),
                        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                        .warning_is_due = spec->timeout_ms > WARNING_MS,
                        .status = -1};

    if (!channel_ask(channel, MESSAGE_READY))
        return STATUS_FAILED;
    /* The kernel counts by user namespace, which a command that joins shares with the first. */
    if (options->has_user_namespace && !spec->joins_sandbox)
        resource_check_cap_tasks(spec->resources);
    int r = streams_open(&init.streams, !options->passes_files);
    init.command = r < 0 || init.signals < 0 || init.timer < 0 ? -1 : fork();
    if (init.command < 0)
        return fail_status(STATUS_FAILED, negative_errno(), "cannot start the command");
    if (init.command == 0) {
        streams_adopt(&init.streams);
        _exit(exec_command(spec, options, mask));
    }
    streams_begin(&init.streams);
    set_timer(&init, spec->timeout_ms - (init.warning_is_due ? WARNING_MS : 0));
    init.resources =
        (struct resource_check){spec->resources, init.has_pid_namespace, .command = init.command};
    int status = serve(&init);
    if (options->cgroup_dir)
        report_hits(&init, cgroup_hits(options->cgroup_dir));
    return status;
}
