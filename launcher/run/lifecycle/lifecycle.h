/* One start of a sandbox, by any of the commands that make one: all that is known beforehand. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"
#include "run/agent/opencode/opencode_args.h"
#include "session/session.h"

#include <signal.h>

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
    struct strvec published; /* [HOSTPORT:]PORT */
    struct strvec others;    /* what gym does not know, in order: opencode's arguments */
    struct strvec command;   /* what follows "--" */
    struct buf repeated; /* " FLAG VALUE...", for a shell: what a later run needs to be like this */
};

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
/* Gets a session that is left with work to decide on. `mask` is from job_block_signals(). */
typedef void unmerged_handler(const char *session_dir, const sigset_t *mask);
/* Prepares the run and carries it out. `on_unmerged` may be NULL. Returns the status to exit with.
 */
int run_start(struct run *run, unmerged_handler *on_unmerged);
void run_clear(struct run *run);
