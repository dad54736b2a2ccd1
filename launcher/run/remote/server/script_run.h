/*
 * One run of a script in a remote sandbox, through broken connections too. A command never runs
 * twice: it is sent again only once the sandbox has confirmed that the first never began.
 */
#pragma once

#include "run/remote/server/remote_sandbox.h"
#include "run/remote/server/script_wrapper.h"

#include <pthread.h>

struct script_run {
    /* The caller sets these, and leaves the rest as zeros. */
    struct remote_sandbox *sandbox;
    const char *text;
    enum wrapper_kind kind;
    bool has_input;
    struct terminal_size size;
    void (*on_output)(void *context, size_t stream, const struct buf *bytes);
    void *context;

    struct script_wrapper wrapper;

    /* Private. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct shared_shell *shell; /* once it can take input */
    bool has_begun;
    bool has_ended;
    atomic_bool is_closed[STREAMS];
};

#define AUTO_SCRIPT_RUN AUTO(script_run_clear)

void script_run_init(struct script_run *run);
/* Returns the exit status. Logs its failures, but for those that remote_script.h names. */
int script_run_follow(struct script_run *run);
/* Logs that the command was killed because its input would have had a gap. */
int script_run_fail_for_input(const struct script_run *run);
void script_run_clear(struct script_run *run);

/* For other threads. Each waits until the script has begun, and gives -EPIPE once it has ended. */
int script_run_write(struct script_run *run, const struct buf *bytes);
int script_run_end_input(struct script_run *run);
int script_run_resize(struct script_run *run, struct terminal_size size);
/* This also reaches what a command has left behind. */
int script_run_signal(struct script_run *run, int signal);
/* For an output that nobody reads any more. */
void script_run_close_output(struct script_run *run, size_t stream);
/* Stops waiting for the script. */
void script_run_cancel(struct script_run *run);

/* Kills all that commands have left running. */
void scripts_kill_all(struct remote_sandbox *sandbox);
