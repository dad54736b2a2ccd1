/* What the backends share. */
#pragma once

#include "run/backend/backend.h"
#include "run/backend/rundir.h"
#include "run/sandbox/init.h"

extern const struct backend PROCESS_BACKEND;
extern const struct backend DIRECTORY_BACKEND;
extern const struct backend CONTAINER_BACKEND;
extern const struct backend NONE_BACKEND;
extern const struct backend E2B_BACKEND;
extern const struct backend DAYTONA_BACKEND;
extern const struct backend SPRITES_BACKEND;

/* Calls stop_leftovers of every backend, because any of them may have made the run directory. */
void backends_stop_leftovers(const struct rundir *rundir);
/* Calls save_leftovers of every backend. */
int backends_save_leftovers(const struct rundir *rundir);

/* Adds the last parts to the spec of a sandbox that has its own root. Logs its failures. */
int complete_own_root(struct sandbox_spec *spec);
/* A monitor for the sandbox, which the backend may adjust before monitor_begin(). */
struct monitor monitor_for(const struct sandbox *sandbox);

/* Runs the command as process mode does. `companion` may be NULL. */
struct run_result run_in_namespaces(struct sandbox *sandbox, const struct companion *companion,
                                    const sigset_t *mask);

/* How a backend without namespaces prepares its run directory. The functions log their failures. */
struct no_namespaces_steps {
    struct init_options init;
    /* In gym, before init starts. May be NULL. */
    int (*fill)(const struct sandbox *sandbox, const struct rundir *rundir);
    /* In init: makes the spec's mounts, and enters the start directory. */
    int (*enter)(const struct sandbox *sandbox, const struct rundir *rundir, int channel);
    /* In gym, once the session's last command has ended. May be NULL. */
    void (*tidy)(const struct sandbox *sandbox);
};

/* Runs the command under an init that stays in the host's namespaces. */
struct run_result run_without_namespaces(struct sandbox *sandbox,
                                         const struct no_namespaces_steps *steps,
                                         const sigset_t *mask);
