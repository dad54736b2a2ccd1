/*
 * Patterns as people type them. A gitignore pattern takes nearly any character as part of a name,
 * so a list, a comment or a Windows path is a valid pattern that matches nothing.
 */
#pragma once

#include "config/settings_keys.h"

#include <stdbool.h>

/*
 * The pattern that is meant, for the caller to free: a full path in the project starts at its top,
 * and blanks get a backslash if the value was quoted. `project` may be NULL.
 */
char *pattern_of_line(const char *value, bool is_quoted, const char *project);
/* Like pattern_of_line(), for a flag, whose quotes the shell has taken: the path of a file means
 * that file. */
char *pattern_of_flag(const char *value, const char *project);
/* Logs what is wrong with a pattern. An ambiguous one is an error if the key guards the user. */
int pattern_check(const struct setting_key *key, const char *subject, const char *pattern);
/* Like pattern_check(), for a shell glob, which may hold a list in braces. */
int shell_glob_check(const char *subject, const char *glob);
