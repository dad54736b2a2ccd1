/*
 * A command's options are a table, which gives both the parsing and the lines of --help. The shell
 * completions read those lines, and a test holds the man pages to them.
 *
 *     static const struct option OPTIONS[] = {
 *         {"-n", "--name", "NAME", "the session", OPTION_FIELD(struct fsck_args, name)},
 *         {NULL, "--repair", NULL, "mend it", OPTION_FIELD(struct fsck_args, repair)},
 *         {0},
 *     };
 *
 * This is not getopt_long(), which takes abbreviations (what a script says today must mean the same
 * tomorrow) and cannot leave unknown options as they are.
 */
#pragma once

#include "lib/vec.h"

#include <stdio.h>

/* Stores an option in its field. `value` is NULL if the option takes none. Logs a bad value. */
typedef int option_setter(void *field, const char *flag, char *value);

struct option {
    const char *short_flag; /* either flag may be NULL */
    const char *long_flag;
    const char *value_name;       /* NULL if the option takes no value */
    const char *help;             /* may have several lines; NULL keeps the option out of --help */
    size_t field;                 /* the offset in the command's struct of arguments */
    option_setter *set;           /* NULL only in a row that includes a table, or ends one */
    const struct option *include; /* a table whose rows take this row's place */
    int tag;                      /* for the command's own use */
};

/* Stores a bool as true, a string as it is, and in a strvec each value that is given. */
/* clang-format off */
#define OPTION_FIELD(type, member)                                                                 \
    OPTION_CALLBACK(type, member, _Generic(((type *)NULL)->member,                                 \
                                           bool: option_set_bool,                                  \
                                           const char *: option_set_string,                        \
                                           struct strvec: option_append_string))
/* clang-format on */
#define OPTION_CALLBACK(type, member, setter) .field = offsetof(type, member), .set = (setter)

/* Stores a string, for an option that names one thing, so that a second value is an error. */
#define OPTION_ONCE(type, member) OPTION_CALLBACK(type, member, option_set_once)

option_setter option_set_bool, option_set_string, option_set_once, option_append_string;

/*
 * Stores the options among `words` in `args`, and appends the other words to `operands`. Returns 1
 * as soon as it meets -h or --help, else 0. Logs wrong usage; `advice` ends the message about an
 * unknown option.
 */
int options_parse(const struct option *options, char **words, void *args, struct strvec *operands,
                  const char *advice);

void options_print_help(FILE *out, const struct option *options);

/* For a command that passes unknown options on, and so reads its words one at a time. */

bool is_help_flag(const char *word);

struct taken_option {
    const struct option *option;
    const char *flag;
    char *value;
};

/*
 * If `**words` is an option of the table, stores it in `args`, sets `taken`, and moves `*words`
 * past it and its value. Otherwise `taken` is all zeros. A value is spelled "--name X", "--name=X",
 * "-n X" or
 * "-nX"; one that is missing or empty is an error, and so is a next word that begins with "--".
 */
int option_take(const struct option *options, char ***words, void *args,
                struct taken_option *taken);

/* Whether `name` is one typo away from a long flag. */
bool option_is_slip(const struct option *options, const char *name);
/* Logs that the word is unknown. Suggests the closest flag, or else ends with `advice`. */
int option_refuse(const struct option *options, const char *word, const char *advice);
