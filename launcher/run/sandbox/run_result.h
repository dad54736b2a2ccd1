/* How a run ended, in any mode. */
#pragma once

#include <stdbool.h>

struct run_result {
    int status; /* for gym to exit with */
    bool started;
    bool timed_out;
    bool view_failed;
    bool interrupted; /* Ctrl-C on the terminal ended the command */
};
