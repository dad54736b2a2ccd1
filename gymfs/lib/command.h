/* A command of gym or gymfs, such as `gym merge`: its help, its options and its code. */
#pragma once

#include "lib/options.h"

enum {
    EXIT_USAGE = 2,
    MAX_OPERANDS = 2,
};

struct command {
    const char *name;
    const char *summary; /* for the program's list of commands; NULL keeps it out of that */
    const char *usage;   /* what --help prints above the options */
    const struct option *options;
    const char *notes;                  /* what --help prints below the options, or NULL */
    const char *examples;               /* one a line */
    const char *operands[MAX_OPERANDS]; /* the names of those that command_parse() requires */
    /* Gets the words that follow the name, up to a NULL, and returns the exit status. */
    int (*run)(const struct command *command, char **words);
    const void *data; /* for a `run` that serves several commands */
};

/* For a command that has none but --help. */
extern const struct option NO_OPTIONS[];

void command_print_help(const struct command *command);

/*
 * Stores the options in `args`, and the operands in `operands`, which has room for those that the
 * command names. Returns whether the command is to run. If not, it has printed the help or logged
 * wrong usage, and `status` is the one to exit with.
 */
bool command_parse(const struct command *command, char **words, void *args, const char **operands,
                   int *status);

/* A program's `commands` end with NULL. */
const struct command *commands_find(const struct command *const *commands, const char *name);
/* The name that is closest to `typed`, or NULL if none is close. */
const char *commands_suggest(const struct command *const *commands, const char *typed);
/* Prints the middle of a program's --help: its commands, and the options that it takes alone. */
void commands_print(FILE *out, const struct command *const *commands);

/* Returns `status`, unless output was lost: a patch that a full disk cut short must not pass. */
int command_flush_output(int status);
