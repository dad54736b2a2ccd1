/* --help of the commands that start a sandbox. */
#pragma once

#include "cli/run_options.h"

int run_help_print(enum run_kind kind);
