/* The commands of gymfs. Each returns its exit status. */
#pragma once

#include "cmd/arguments.h"

enum {
    EXIT_USAGE = 2
};

struct command {
    const char *name;
    const char *help;
    unsigned options;        /* a mask of OPTION_BIT()s */
    const char *operands[3]; /* their names; all are required */
    int (*run)(const struct arguments *arguments);
};

extern const struct command MOUNT_COMMAND;
extern const struct command UNMOUNT_COMMAND;
extern const struct command STATUS_COMMAND;
extern const struct command FSCK_COMMAND;
extern const struct command SERVE_COMMAND;
