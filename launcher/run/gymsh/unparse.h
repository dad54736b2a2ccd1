/* The text that the normal form makes of words. The caller frees what is not const. */
#pragma once

#include "run/gymsh/wrappers.h"

/* A word of the normal form. */
char *unparse_word(const struct word *word, const char *home);
/* A line of the normal form. */
char *unparse_command(struct words command, const char *home);
/* The words as they are, with `separator` between them. */
char *join_words(struct words words, char separator);
/* About what echo, printf or cat would print, given `input`; else NULL. `input` may be NULL. */
const char *output_of(struct syntax *syntax, struct words command, const char *input);
