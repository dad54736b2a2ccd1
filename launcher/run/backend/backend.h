/*
 * A backend carries a spec out, in the way that --mode chooses:
 *
 *   process     in namespaces, with a root of its own (process_backend.c)
 *   docker      in a container, whose image gives the system (container/)
 *   directory   with the spec's tree laid out in a temporary directory (directory/)
 *   none        on the real project, with only a time limit (none_backend.c)
 *   a cloud's   like process, but with the commands in a remote sandbox (remote_backend.c)
 *
 * Code outside this directory never asks which backend it has. It tests a capability (spec.h), or
 * calls an operation through the sandbox_*() functions below.
 */
#pragma once

#include "config/settings.h"
#include "run/sandbox/join/join_group.h"
#include "run/sandbox/monitor.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <signal.h>

struct rundir;

/* One command's sandbox, from before its spec is filled in until it has run. */
struct sandbox {
    const struct backend *backend;
    void *state; /* the backend's own */
    struct sandbox_spec spec;
    struct session *session;
    struct join_group *join_group;
};

/* Only `run` is required. The operations log their failures. */
struct backend {
    const char *name;
    struct capabilities caps;

    /* Chooses what will run the sandbox, and adds what follows from that to the empty spec. */
    int (*prepare)(struct sandbox *sandbox, const struct settings *settings);
    /* Where the command finds the spec's `path`, if that can differ from the path itself. */
    char *(*locate)(const struct sandbox_spec *spec, const char *path);
    /* Makes the host's `program` runnable at `path`, if that takes more than a bind. */
    void (*add_program)(struct sandbox_spec *spec, const char *program, const char *path);
    /* See sandbox_run(). */
    struct run_result (*run)(struct sandbox *sandbox, const sigset_t *mask);
    /* Frees sandbox->state. */
    void (*release)(struct sandbox *sandbox);

    /*
     * Before a run directory (rundir.h) is removed, perhaps after a kill: stops what still runs for
     * it, and later saves what belongs in the session. Both pass over another backend's.
     */
    void (*stop_leftovers)(const struct rundir *rundir);
    int (*save_leftovers)(const struct rundir *rundir);

    /* If gym runs in the sandbox as its first process: the argv[0] that it gets, and its main(). */
    const char *init_name;
    int (*init_main)(void);

    /* For gym doctor. */
    bool needs_namespaces;
    bool needs_fusermount;
    const char *requirement; /* what else the backend needs, or NULL */
    /* Describes what meets the requirement, for the caller to free; NULL if nothing does. */
    char *(*check)(const struct settings *settings);
    /* Whether a cgroup would keep the limits, if that is not one that gym makes itself. */
    bool (*has_cgroup)(const struct settings *settings);
};

const struct backend *backend_of(const struct settings *settings);
/* Chooses the backend in which a command joins a running session. */
void backend_choose_for_joining(struct settings *settings);
/* The backend that starts gym under this argv[0], or NULL. */
const struct backend *backend_with_init(const char *name);
/*
 * Clears away what this user's killed runs have left, with its processes and mounts, or waits for
 * the process that is doing so. Call it before any session is opened, since those may hold locks.
 */
void backends_clean_up(void);

#define AUTO_SANDBOX AUTO(sandbox_clear)

/* Call it when the sandbox has its session and the spec its plain values. Logs its failures. */
int sandbox_prepare(struct sandbox *sandbox, const struct settings *settings);
/*
 * Where the command finds the spec's absolute `path`, for the caller to free. A path that goes into
 * an argument, a text or a part of a variable needs this, after its mount is added.
 */
char *sandbox_path(const struct sandbox *sandbox, const char *path);
/* Makes the host's `program` runnable at `path`, in a sandbox that has its own root. */
void sandbox_add_program(struct sandbox *sandbox, const char *program, const char *path);
/* An image may lack the program `name`, so this adds the host's, if any, to the end of PATH. */
void sandbox_add_host_tool(struct sandbox *sandbox, const char *name);
/*
 * Completes the spec, warns of what the backend leaves open, and runs the command. Returns once
 * that, all that it started and all that served it are gone. The caller has one thread, and has
 * `mask` from job_block_signals(). Logs its failures.
 */
struct run_result sandbox_run(struct sandbox *sandbox, const sigset_t *mask);
void sandbox_clear(struct sandbox *sandbox);
