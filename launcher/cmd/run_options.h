/* The command line of the commands that start a sandbox. It fills a `struct run_options`. */
#pragma once

#include "lib/options.h"
#include "run/lifecycle/lifecycle.h"

extern const struct option RUN_OPTIONS[];
/* The part of those that chooses the project or stands for a setting, for `gym config`. */
extern const struct option SETTING_OPTIONS[];

/* What --help says of each such command: below its usage, and below its options. */
#define RUN_HELP_SESSION                                                                           \
    "What it writes in the project goes to a session, for you to review with `gym diff`\n"         \
    "and take with `gym merge`.\n"
#define RUN_HELP_EXIT_STATUS                                                                       \
    "Exit status: the command's own; 128+N for signal N; 124 timed out; 125 gym failed;\n"         \
    "126 blocked or not executable; 127 not found.\n"

/* A habit from Docker. Taken as a prompt, `--network none` would open the network. */
bool gives_network_a_value(char *const *words);
/*
 * Fills `options`, which has only its kind, and then points into `words`. Returns 1 if the words
 * ask for help, else 0. Logs wrong usage.
 */
int run_options_parse(char **words, struct run_options *options);
