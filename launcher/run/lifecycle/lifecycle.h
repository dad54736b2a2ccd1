/*
 * A run is one command in a sandbox, from its options to the summary at its exit. gym, gym run,
 * gym shell, gym resume and gym acp each start one.
 */
#pragma once

#include "config/settings.h"
#include "run/agent/agent.h"
#include "run/sandbox/join/join_group.h"
#include "session/remembered.h"

#include <signal.h>

enum run_kind {
    RUN_TUI,  /* gym */
    RUN_ONCE, /* gym run */
    RUN_SHELL,
    RUN_RESUME,
    RUN_ACP,
    RUN_FETCH, /* only brings back what a killed run has left in a cloud */
};

struct run_options {
    enum run_kind kind;
    struct session_choice session;
    struct settings_flags settings;
    const char *agent; /* the name that was given, or NULL */
    const char *dir;
    bool has_dir; /* else it is "." */
    bool only_dir;
    bool existing;
    bool persist;
    bool discard;
    bool sync;
    bool pin;
    bool quiet;
    struct strvec published;     /* [HOSTPORT:]PORT */
    struct strvec others;        /* what gym does not know, in order: the agent's arguments */
    struct strvec command;       /* what follows "--" */
    struct strvec verbatim;      /* likewise, where that is more of the agent's arguments */
    struct remembered_vec given; /* those of the options that a session remembers, as typed */
};

/* The caller fills in `options`, and leaves the rest as zeros. */
struct run {
    struct run_options options;

    /* From run_prepare(). */
    struct remembered_vec recalled; /* from the session, less those that `given` replaces */
    struct settings_flags recalled_flags;
    struct settings settings;
    char *project;
    char *start_dir;
    const struct agent *agent;
    struct agent_request request;
    char *agent_program; /* NULL if the command is not the agent */
    char *shell;         /* for gym shell, else NULL */

    /* While run_start() runs. */
    struct session *session; /* locked, unless it was running already */
    struct join_group join_group;
};

#define AUTO_RUN AUTO(run_clear)

/* Gets a session that is left with work to decide on. `mask` is from job_block_signals(). */
typedef void unmerged_handler(const char *session_dir, const sigset_t *mask);

/* Finds and checks what run->options asks for. Returns 0 or the status to exit with, and logs. */
int run_prepare(struct run *run);
/* The step of run_prepare() that takes what `session` remembers. Logs its failures. */
int run_recall(struct run *run, const struct session *session);
/* What a prepared run is to do, for the caller to free; "" if that has yet to be typed. */
char *run_purpose(const struct run *run);
/* Fails, and logs why, unless `dir` is a session of the prepared run's project. */
int run_check_session(const struct run *run, const char *dir);
/* Prepares the run and carries it out. `on_unmerged` may be NULL. Returns the exit status. */
int run_start(struct run *run, unmerged_handler *on_unmerged);
void run_clear(struct run *run);

/*
 * Fetches the changes from each remote sandbox that a killed run has left, and deletes it; likewise
 * those of removed sessions. Call it while no session is locked. Logs what it does.
 */
void remote_leftovers_clean_up(void);
