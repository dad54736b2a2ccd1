#include "cmd/exit_prompt.h"

#include "cmd/commands.h"
#include "lib/alloc.h"
#include "lib/process.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>

static const struct choice {
    const char *word;
    const struct command *command;
    bool is_final; /* if it succeeds */
} CHOICES[] = {
    {"keep", NULL, true},
    {"review", &DIFF_COMMAND, false},
    {"merge", &MERGE_COMMAND, true},
    {"discard", &DISCARD_COMMAND, true},
};

static bool has_terminal(void)
{
    return isatty(STDERR_FILENO) && isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

/* The signals of the run are stale by now, but one that asked gym to go still holds. */
static bool was_asked_to_go(void)
{
    const struct timespec now = {0};
    bool asked = false;
    sigset_t all;

    sigfillset(&all);
    for (int signal; (signal = sigtimedwait(&all, NULL, &now)) > 0;)
        asked |= signal == SIGHUP || signal == SIGTERM;
    return asked;
}

/* NULL if the answer is none of the choices. No answer, like an empty one, keeps. */
static const struct choice *ask(void)
{
    AUTO_FREE char *line = NULL;
    size_t size = 0;

    /* What was typed for the sandbox, or what it made the terminal reply, is no answer. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    fputs("\nreview, merge, keep or discard? [r/m/K/d] ", stderr);
    if (getline(&line, &size, stdin) < 0) {
        fputc('\n', stderr);
        return &CHOICES[0];
    }
    const char *answer = line + strspn(line, " \t");
    size_t length = strcspn(answer, " \t\r\n");
    for (size_t i = 0; i < LENGTH(CHOICES); i++) {
        if (strncasecmp(answer, CHOICES[i].word, length) == 0)
            return &CHOICES[i];
    }
    return NULL;
}

/* In a process of its own, so that each command starts as it does from a shell. */
static bool run_choice(const struct choice *choice, const char *session_dir)
{
    AUTO_FREE char *flag = xasprintf("--session-dir=%s", session_dir);

    if (!choice->command)
        return true;
    pid_t child = fork();
    if (child == 0)
        _exit(command_flush_output(choice->command->run(choice->command, (char *[]){flag, NULL})));
    return child > 0 && process_wait(child) == 0;
}

void exit_prompt(const char *session_dir, const sigset_t *mask)
{
    if (!has_terminal() || was_asked_to_go())
        return;
    sigprocmask(SIG_SETMASK, mask, NULL);
    for (;;) {
        const struct choice *choice = ask();
        if (choice && run_choice(choice, session_dir) && choice->is_final)
            return;
    }
}
