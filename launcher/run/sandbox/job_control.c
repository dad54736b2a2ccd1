#include "run/sandbox/job_control.h"

#include "lib/cleanup.h"
#include "lib/signals.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/running_commands.h"

#include <fcntl.h>
#include <sys/signalfd.h>

static sigset_t job_signals(void)
{
    return SIGNAL_SET(SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGTTIN,
                      SIGTTOU, SIGCONT, SIGCHLD, SIGPIPE, SIGWINCH, STOP_SIGNAL);
}

sigset_t job_block_signals(void)
{
    sigset_t signals = job_signals();
    sigset_t old;

    sigprocmask(SIG_BLOCK, &signals, &old);
    return old;
}

int job_open_signals(void)
{
    sigset_t signals = job_signals();

    return checked(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

/* Lets a signal that gym has sent itself take its usual effect. */
static void deliver_pending(int signal)
{
    sigset_t set = SIGNAL_SET(signal);

    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

void job_die_interrupted(void)
{
    raise(SIGINT);
    deliver_pending(SIGINT);
}

static bool asks_for_terminal(int signal)
{
    return signal == SIGTTIN || signal == SIGTTOU;
}

static bool give_terminal(struct job_control *job)
{
    job->sandbox_has_terminal = tcgetpgrp(job->terminal) == getpgrp() &&
                                tcgetattr(job->terminal, &job->modes) == 0 &&
                                tcsetpgrp(job->terminal, job->group) == 0;
    return job->sandbox_has_terminal;
}

static void give_terminal_unless_piped(struct job_control *job)
{
    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
        give_terminal(job);
}

static void take_terminal(struct job_control *job)
{
    if (job->sandbox_has_terminal)
        tcsetpgrp(job->terminal, getpgrp());
    job->sandbox_has_terminal = false;
}

void job_begin(struct job_control *job, int channel, pid_t init)
{
    *job = (struct job_control){.channel = channel, .group = init};
    setpgid(init, init);
    job->terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    give_terminal_unless_piped(job);
}

/* Whoever suspended the job may have taken the terminal meanwhile. */
static void resume(struct job_control *job)
{
    job->sandbox_has_terminal = tcgetpgrp(job->terminal) == job->group;
    if (!job->sandbox_has_terminal)
        give_terminal_unless_piped(job);
    job->asked_to_suspend = false;
    channel_send(job->channel, MESSAGE_SIGNAL_JOB, SIGCONT);
}

void job_pass_in(struct job_control *job, int signal, bool from_terminal)
{
    job->interrupted |= signal == SIGINT && from_terminal;
    if (signal == SIGCONT) {
        resume(job);
    } else if (asks_for_terminal(signal) && job->sandbox_has_terminal) {
        take_terminal(job);
        kill(0, SIGCONT);
    } else if (signal == SIGTERM || signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM) {
        channel_send(job->channel, MESSAGE_SIGNAL_COMMAND, signal);
    } else {
        job->asked_to_suspend |= signal == SIGTSTP || asks_for_terminal(signal);
        channel_send(job->channel, MESSAGE_SIGNAL_JOB, signal);
    }
}

void job_pass_out(struct job_control *job, int signal)
{
    job->interrupted |= signal == SIGINT;
    if (signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH)
        kill(0, signal);
}

/* False if gym did not stop: the kernel does not stop an orphaned process group. */
static bool stop(pid_t whom, int signal)
{
    const struct timespec now = {0};
    sigset_t continuing = SIGNAL_SET(SIGCONT);

    kill(whom, signal);
    deliver_pending(signal);
    return sigtimedwait(&continuing, NULL, &now) == SIGCONT;
}

void job_suspend(struct job_control *job, int signal)
{
    bool wants_terminal = asks_for_terminal(signal);
    bool whole_group = job->terminal >= 0 && (job->sandbox_has_terminal || wants_terminal);

    /* Without a terminal there is no shell to tell, and nobody would continue gym. */
    if (job->terminal < 0 && !job->asked_to_suspend)
        return;
    if (wants_terminal && give_terminal(job)) {
        resume(job);
        return;
    }
    take_terminal(job);
    bool stopped = stop(whole_group ? 0 : getpid(), wants_terminal ? signal : SIGTSTP);
    /* The command can never have the terminal, so it is hung up on, as an orphaned job would be. */
    if (!stopped && wants_terminal)
        channel_send(job->channel, MESSAGE_SIGNAL_JOB, SIGHUP);
    resume(job);
}

void job_end(struct job_control *job, bool killed)
{
    if (killed && job->sandbox_has_terminal)
        tcsetattr(job->terminal, TCSANOW, &job->modes);
    take_terminal(job);
    close_fd(&job->terminal);
}
