/* The command line of the commands that start a sandbox. */
#pragma once

#include "layer/session.h"

struct run_options {
    struct session_choice session;
    struct settings_flags settings;
    const char *dir;
    bool only_dir;
    bool network;
    bool persist;
    bool discard;
    bool quiet;
    bool help;
    struct vec binds;   /* struct bind */
    struct vec env;     /* NAME or NAME=VALUE */
    struct vec others;  /* what gym does not know, in order: opencode's arguments */
    struct vec command; /* what follows "--" */
};

#define AUTO_RUN_OPTIONS AUTO(run_options_clear)

/* Fills `options`, which starts as all zeros and then points into `argv`. Logs wrong usage. */
int run_options_parse(char **argv, struct run_options *options);
void run_options_clear(struct run_options *options);
