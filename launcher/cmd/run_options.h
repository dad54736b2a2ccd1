/* The command line of the commands that start a sandbox. */
#pragma once

#include "lib/buf.h"
#include "session/session.h"

enum run_kind {
    RUN_TUI,  /* gym */
    RUN_ONCE, /* gym run */
    RUN_SHELL,
    RUN_RESUME,
    RUN_ACP,
};

struct run_options {
    enum run_kind kind;
    struct session_choice session;
    struct settings_flags settings;
    const char *dir;
    bool has_dir; /* else it is "." */
    bool only_dir;
    bool persist;
    bool discard;
    bool sync;
    bool quiet;
    bool help;
    struct strvec published; /* [HOSTPORT:]PORT */
    struct strvec others;    /* what gym does not know, in order: opencode's arguments */
    struct strvec command;   /* what follows "--" */
    struct buf repeated; /* " FLAG VALUE...", for a shell: what a later run needs to be like this */
};

/* Fills `options`, which has only its kind, and then points into `words`. Logs wrong usage. */
int run_options_parse(char **words, struct run_options *options);
void run_options_clear(struct run_options *options);
