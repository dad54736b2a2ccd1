/*
 * Reads a command line word by word. The caller asks of each word whether it is an option that it
 * knows. This is not getopt_long(), which takes abbreviations (what a script says today must mean
 * the same tomorrow) and cannot leave unknown options as they are.
 *
 *     struct option_reader reader = {.rest = argv + 1};
 *     while (option_next(&reader)) {
 *         if (option_is(&reader, "--json"))
 *             json = true;
 *         else if (option_with_value(&reader, "-C"))
 *             dir = reader.value;
 *         else
 *             option_refuse(&reader, "");
 *     }
 *     return reader.error;
 */
#pragma once

#include "lib/suggest.h"

#include <stdbool.h>

struct option_reader {
    char **rest; /* the words behind `word`, up to a NULL */
    char *word;
    char *value;         /* set by option_with_value(), and otherwise NULL */
    bool is_operand;     /* `word` has no dash in front, or stands behind "--" */
    bool past_separator; /* "--" has been passed */
    int error;           /* a negative errno, already logged; the caller may set it too */
    struct suggestion suggestion;
    char name[64]; /* `word` up to its "=", or as much as fits */
};

/* Moves to the next word, passing the first "--". False at the end, and after an error. */
bool option_next(struct option_reader *reader);

/* Whether the word is `flag`, which takes no value. If it has one, that is an error. */
bool option_is(struct option_reader *reader, const char *flag);

/*
 * Whether the word is `flag` with a value, as in "--name X", "--name=X", "-n X" or "-nX". A value
 * that is missing or empty is an error, and so is a next word that begins with "--".
 */
bool option_with_value(struct option_reader *reader, const char *flag);

/*
 * Makes the word an error, unless it is one already. Suggests the closest flag that was asked
 * about; if none is close, `advice` ends the message.
 */
void option_refuse(struct option_reader *reader, const char *advice);
