/* The command line of the commands that start a sandbox. */
#pragma once

#include "run/lifecycle/lifecycle.h"

/* Fills `options`, which has only its kind, and then points into `words`. Logs wrong usage. */
int run_options_parse(char **words, struct run_options *options);
