/* How a run ended, in any mode. */
#pragma once

#include "lib/process.h"

#include <stdbool.h>

/* gym's own exit statuses, as timeout(1) and the shells have them. */
enum {
    STATUS_TIMED_OUT = 124,
    STATUS_FAILED = 125,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
};

struct run_result {
    int status; /* for gym to exit with */
    bool started;
    bool timed_out;
    bool view_failed;
    bool interrupted; /* Ctrl-C on the terminal ended the command */
};
