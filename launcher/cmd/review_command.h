/* What the commands that review a session share: their arguments, and the choice of the session. */
#pragma once

#include "cmd/find_session.h"
#include "lib/command.h"
#include "review/text/merge3.h"
#include "review/ui/color_pager.h"
#include "review/ui/diff_print.h"

struct review;

/* A command's table of options says which of these it can be given. */
struct review_args {
    struct session_choice choice;
    const char *typed_dir; /* -C */
    struct strvec paths;   /* as they were typed */
    struct strvec forget;
    struct settings_flags settings;
    enum conflict_strategy strategy;
    struct diff_options diff;
    enum color_mode color;
    const char *tool;
    const char *message;
    const char *from; /* checkpoints, as they were typed */
    const char *to;
    const char *against; /* another session, by its name */
    const char *operand; /* see review_action */
    bool all;
    bool dry_run;
    bool exit_code;
    bool ignored;
    bool json;
    bool name_status;
    bool no_undo;
    bool now;
    bool patch;
    bool sensitive;
    bool stat;
    bool unconfined;
    bool yes;

    char *dir;               /* where the command runs, resolved */
    struct session *session; /* the one that was chosen */
    struct session *other;   /* that of --against */
};

#define REVIEW_FIELD(member) OPTION_FIELD(struct review_args, member)

/* --session-dir and -C, which go with a row for -n. */
extern const struct option SESSION_DIR_OPTIONS[];
/* Those two and -n, for a command that finds its session with session_locate_current(). */
extern const struct option CURRENT_SESSION_OPTIONS[];
/* Those two and -n, for a command that finds its session with session_locate_last_written(). */
extern const struct option HISTORY_SESSION_OPTIONS[];
/* --from and --to, which go with review_of_args(). */
extern const struct option RANGE_OPTIONS[];
/* Those two and -n, for a command that by default takes the newest session with changes. */
extern const struct option SESSION_OPTIONS[];

enum session_use {
    OPENS_SESSION, /* the command gets `dir` and `session` */
    FINDS_SESSION, /* the command gets `dir`, and finds what it works on itself */
    NO_SESSION,    /* the command works on all sessions */
};

struct review_action {
    /* Returns a negative errno, and logs its failures. With --exit-code, 1 means differences. */
    int (*run)(const struct review_args *args);
    bool takes_paths;
    const char *operand; /* if not NULL: the name of an argument that must come before any PATH */
    enum session_use session_use;
    enum ambiguity ambiguity;
    /* If not NULL, this finds the session when none is named. Logs its failures. */
    int (*locate)(const char *dir, char **session_dir);
};

/* review_full(), or the changes that --from, --to or --against ask for. Logs its failures. */
int review_of_args(const struct review_args *args, struct review *review);

/* The `run` of a command whose `data` is a review_action: opens the session, and runs that. */
int review_command_run(const struct command *command, char **words);
