/*
 * A call that an agent meant for bash. Agents wrap the model's command in lines of their own, and
 * also run bash for themselves, which two regexes of their definition describe.
 */
#pragma once

/* The word that follows -c among bash's `arguments`, or NULL if they have none. */
char *bash_call_script(char **arguments);
/*
 * The model's command in `script`, for the caller to free: the first group of the regex `command`,
 * which is unquoted if it is named "word"; or all of `script`. NULL if the regex `own` matches.
 * Either regex may be empty.
 */
char *bash_call_command(const char *script, const char *own, const char *command);
/* Takes `dir` out of PATH, so that what a command starts finds the real bash. */
void remove_from_path(const char *dir);
