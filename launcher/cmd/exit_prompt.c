#include "cmd/exit_prompt.h"

#include "cmd/commands.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "review/changes/review.h"
#include "review/ui/screen/screen.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>

static const struct exit_choice {
    const char *word;
    const struct command *command;
} CHOICES[] = {
    {"keep", NULL},
    {"review", &REVIEW_COMMAND},
    {"merge", &MERGE_COMMAND},
    {"discard", &DISCARD_COMMAND},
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
static const struct exit_choice *ask(void)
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
static bool run_command(const struct command *command, const char *session_dir)
{
    AUTO_FREE char *flag = xasprintf("--session-dir=%s", session_dir);
    pid_t child = fork();

    if (child == 0)
        _exit(command_flush_output(command->run(command, (char *[]){flag, NULL})));
    return child > 0 && process_wait(child) == 0;
}

static bool can_show_screen(void)
{
    struct log_capture capture;

    log_capture_begin(&capture);
    int r = screen_check_terminal();
    free(log_capture_end(&capture));
    return r == 0;
}

static bool has_work(const char *session_dir)
{
    AUTO_SESSION struct session *session = session_open_quietly(session_dir);
    AUTO_REVIEW struct review review = {0};

    return session && (review_grouped(session, &review) < 0 || review_has_work(&review));
}

/* Returns whether that has settled the question. */
static bool run_choice(const struct exit_choice *choice, const char *session_dir)
{
    if (choice->command != &REVIEW_COMMAND)
        return !choice->command || run_command(choice->command, session_dir);
    run_command(can_show_screen() ? &REVIEW_COMMAND : &DIFF_COMMAND, session_dir);
    return !has_work(session_dir);
}

void exit_prompt(const char *session_dir, const sigset_t *mask)
{
    if (!has_terminal() || was_asked_to_go())
        return;
    sigprocmask(SIG_SETMASK, mask, NULL);
    for (;;) {
        const struct exit_choice *choice = ask();
        if (choice && run_choice(choice, session_dir))
            return;
    }
}
