/* One start of a sandbox, by any of the commands that make one: all that is known beforehand. */
#pragma once

#include "cmd/run_options.h"
#include "lib/vec.h"
#include "run/agent/opencode/opencode_args.h"

struct run {
    struct run_options options;
    struct settings settings;
    struct opencode_args request; /* all zeros unless opencode runs */
    char *opencode;               /* its program, or NULL for another command */
    char *shell;                  /* for gym shell, else NULL */
    char *project;
    char *start_dir;
};

DEFINE_VEC(run_vec, struct run);

#define AUTO_RUN AUTO(run_clear)

/* Finds and checks what run->options asks for. Returns 0 or the status to exit with, and logs. */
int run_prepare(struct run *run);
/* Prepares and carries out what run->options asks for. Returns the status to exit with. */
int run_start(struct run *run);
void run_clear(struct run *run);
