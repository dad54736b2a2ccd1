/*
 * A call that an agent meant for bash. Agents wrap the model's command in lines of their own, and
 * also run bash for themselves, which two regexes of their definition describe.
 */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>

/* The model's command in a script. */
struct bash_command {
    char *text;
    char *before; /* the rest of the script; both are "" if it has nothing else */
    char *after;
    bool is_word; /* the script has `text` in quotes */
};

#define AUTO_BASH_COMMAND AUTO(bash_command_clear)

/* The word that follows -c among bash's `arguments`, or NULL if they have none. */
char *bash_call_script(char **arguments);
/* Whether the regex `own`, which may be empty, matches `script`. */
bool bash_call_is_own(const char *script, const char *own);
/*
 * The first group of `regex`, which is unquoted if it is named "word". If that is empty or does not
 * match, the command is all of `script`.
 */
struct bash_command bash_call_command(const char *script, const char *regex);
void bash_command_clear(struct bash_command *command);
/* Takes `dir` out of PATH, so that what a command starts finds the real bash. */
void remove_from_path(const char *dir);
