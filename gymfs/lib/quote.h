/* Keeps names and contents text, wherever they are shown. The caller frees what is returned. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

#include <stddef.h>
#include <stdio.h>

/* The length of the well-formed UTF-8 character that `bytes` starts with, or 0. */
size_t utf8_length(const char *bytes, size_t available);
/* How much of `text` fits in `max` bytes without a character being cut. */
size_t utf8_prefix(const char *text, size_t max);
/* Writes text, with control characters (but newline and tab) and bad UTF-8 as octal escapes. */
void print_escaped(FILE *out, const char *bytes, size_t length);
/* A name on one line: as it is if that is safe, else in double quotes with C escapes, as in git. */
char *quote_name(const char *name);
/* The first few of the names, as "a, b, c and 4 more". */
char *quote_names(const struct strvec *names);
/* One word of a command line that a person can paste into a shell. */
char *quote_shell(const char *word);
/* Appends one word for any POSIX shell. quote_shell() may write $'...', which only bash reads. */
void quote_posix(struct buf *text, const char *word);
/* A whole command line, each word as from quote_shell(). */
char *quote_command(const struct strvec *command);
/* Prints `heading`, and then each path, quoted and indented. An empty list prints nothing. */
void print_path_list(FILE *out, const char *heading, const struct strvec *paths);
