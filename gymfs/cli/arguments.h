/* The command line of any gymfs command. Options may stand anywhere, and are never abbreviated. */
#pragma once

#include "layer/session.h"

enum option {
    OPTION_NAME,
    OPTION_SESSION_DIR,
    OPTION_FOREGROUND,
    OPTION_READ_ONLY,
    OPTION_ALLOW_OTHER,
    OPTION_XATTRS,
    OPTION_MAX_FILE_SIZE,
    OPTION_MAX_DISK,
    OPTION_MAX_FILES,
    OPTION_CONFIG,
    OPTION_JSON,
    OPTION_FUSE_FD,
    OPTION_LOCK_FD,
    OPTION_HELP,
    OPTION_COUNT,
};

#define OPTION_BIT(name) (1U << OPTION_##name)

struct arguments {
    const char *options[OPTION_COUNT]; /* NULL if not given; "" for one that takes no value */
    const char *operands[2];
};

struct command;

/* `words` follow the command's name. Logs wrong usage. */
int arguments_parse(const struct command *command, char **words, struct arguments *arguments);
struct session_choice arguments_session(const struct arguments *arguments);
