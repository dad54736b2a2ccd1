/* What the reviewing commands share: their options, and the way to an exit status. */
#pragma once

#include "cmd/find_session.h"
#include "review/text/merge3.h"

enum review_option {
    OPTION_SESSION = 1 << 0, /* -n, --session-dir and -C */
    OPTION_PATHS = 1 << 1,
    OPTION_ALL = 1 << 2,
    OPTION_JSON = 1 << 3,
    OPTION_STAT = 1 << 4,
    OPTION_NAME_STATUS = 1 << 5,
    OPTION_IGNORED = 1 << 6,
    OPTION_SENSITIVE = 1 << 7,
    OPTION_DRY_RUN = 1 << 8,
    OPTION_YES = 1 << 9,
    OPTION_LIMITS = 1 << 10, /* --max-file-size, --max-disk and --max-files */
    OPTION_PATCH = 1 << 11,
    OPTION_STRATEGY = 1 << 12, /* --prefer and --markers */
    OPTION_NO_UNDO = 1 << 13,
    OPTION_UNCONFINED = 1 << 14,
    OPTION_NOW = 1 << 15,
    OPTION_MESSAGE = 1 << 16,
};

struct cmd_args {
    unsigned options;                /* those that were given */
    struct session *session;         /* with OPTION_SESSION */
    struct session_choice choice;    /* likewise, as it was typed */
    char *dir;                       /* where the command is run, resolved */
    struct settings_flags flags;     /* with OPTION_LIMITS */
    enum conflict_strategy strategy; /* with OPTION_STRATEGY */
    const char *message;             /* with OPTION_MESSAGE, or NULL */
    struct strvec arguments;         /* the PATHs, as they were typed */
};

struct review_command {
    const char *help;
    unsigned accepts;
    enum ambiguity ambiguity;
    bool finds_own_session; /* the request then has only `choice` and `dir` */
    /* If not NULL, this finds the session when none is named. Logs its failures. */
    int (*locate)(const char *dir, char **session_dir);
    /* Returns a negative errno, and logs its failures. */
    int (*run)(const struct cmd_args *args);
};

int review_command_run(const struct review_command *command, int argc, char **argv);

#define SESSION_OPTIONS_HELP                                                                       \
    "  -n, --name NAME      the session; by default the project's newest one with changes\n"       \
    "  --session-dir DIR    the session, by its directory\n"                                       \
    "  -C DIR               run as if started in DIR\n"
