/*
 * Signals and the terminal. To the user's shell, gym and the sandbox are one job, but they are two
 * process groups: in one, the sandbox's kill(0, ...) would reach gym and the script around it, and
 * a signal to the group would arrive twice, once directly and once through gym. So gym connects
 * them:
 *
 *   - What gym is sent, it passes in. What the terminal sends the sandbox, it passes out to the
 *     rest of its own group.
 *   - When the command is suspended, gym suspends itself, and they continue together.
 *   - The terminal goes to the group that asks for it, as `gym run -- cmd | less` needs. Outside
 *     a pipeline the sandbox has it from the start.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <termios.h>

struct job_control {
    int channel;          /* to init */
    pid_t group;          /* the sandbox's */
    int terminal;         /* the controlling one, or -1 */
    struct termios modes; /* the terminal's, when the sandbox last got it */
    bool sandbox_has_terminal;
    bool asked_to_suspend;
    bool interrupted; /* the terminal has sent SIGINT */
};

/* Blocks the signals that gym and init read from job_open_signals(). Returns the old mask. */
sigset_t job_block_signals(void);
/* A signalfd, or a negative errno. */
int job_open_signals(void);
/* Ends gym by SIGINT, which alone tells a shell that Ctrl-C was meant for its loop too. */
void job_die_interrupted(void);

/* Makes `init` the leader of the sandbox's process group. */
void job_begin(struct job_control *job, int channel, pid_t init);
/* gym has received `signal`. */
void job_pass_in(struct job_control *job, int signal, bool from_terminal);
/* The terminal has sent `signal` to the sandbox. */
void job_pass_out(struct job_control *job, int signal);
/* `signal` has stopped the command. Returns once the job continues. */
void job_suspend(struct job_control *job, int signal);
/* Takes the terminal back. If the command was `killed`, restores its modes, as a shell would. */
void job_end(struct job_control *job, bool killed);
