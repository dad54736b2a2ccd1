/* --help of the commands that start a sandbox. */
#pragma once

#include "cmd/run_options.h"

int run_help_print(enum run_kind kind);

/* The options that choose the project or stand for a setting, which `gym config` takes too. */
extern const char SETTING_OPTIONS_HELP[];
