/* The command line of any gymfs command. Options may stand anywhere, and are never abbreviated. */
#pragma once

#include "session/session.h"

enum option {
    OPTION_NAME,
    OPTION_SESSION_DIR,
    OPTION_FOREGROUND,
    OPTION_READ_ONLY,
    OPTION_ALLOW_OTHER,
    OPTION_XATTRS,
    OPTION_MAX_FILE_SIZE, /* from here to OPTION_CONFIG, they are settings */
    OPTION_MAX_DISK,
    OPTION_MAX_FILES,
    OPTION_HIDE,
    OPTION_SHOW,
    OPTION_HIDE_IGNORED,
    OPTION_CONFIG,
    OPTION_JSON,
    OPTION_REPAIR,
    OPTION_FUSE_FD,
    OPTION_LOCK_FD,
    OPTION_USER_IS_ROOT,
    OPTION_UNWATCHED,
    OPTION_HELP,
    OPTION_COUNT,
};

#define OPTION_BIT(name) (1U << OPTION_##name)

struct arguments {
    const char *options[OPTION_COUNT]; /* NULL if not given; "" for one that takes no value */
    const char *operands[2];
    struct settings_flags flags;
};

struct command;

/* `words` follow the command's name. Logs wrong usage. */
int arguments_parse(const struct command *command, char **words, struct arguments *arguments);
void arguments_clear(struct arguments *arguments);
struct session_choice arguments_session(const struct arguments *arguments);
