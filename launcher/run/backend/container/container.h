/*
 * The container backend runs the spec in a container of Podman or Docker (engine.h).
 *
 *   gym ─┬─ gymfs, gateway        as under every backend (monitor.h)
 *        └─ container monitor ── podman or docker ┄┄ gym as PID 1 ── init ── command
 *
 * The image gives the system, and the spec's mounts become volumes. gym itself is the container's
 * first process, so the time limit, the signals and the seccomp filter are the same code as under
 * the process backend, and the container ends when gym does.
 *
 * The functions that return an error log it.
 */
#pragma once

#include "run/backend/backend.h"
#include "run/backend/container/engine.h"
#include "run/backend/rundir.h"

#include <signal.h>

/* The container monitor's socket, in the run directory. */
#define MONITOR_SOCKET "steward"

struct container {
    const struct sandbox *sandbox;
    const struct sandbox_spec *spec;
    const struct engine *engine;
    const sigset_t *mask;
    struct rundir rundir;
    char *name;
    struct strvec args; /* the engine's, from "run" on */
};

/* volumes.c */

/* Fills the run directory, and appends binds and tmpfs mounts, of which no two have one target. */
int volumes_make(const struct container *container, struct mount_vec *volumes);
/* Mounts the views where the engine can enter them, and sends their descriptors over `channel`. */
int volumes_mount_views(const struct container *container, int channel);
/* Unmounts the views, so that their daemons exit. */
void volumes_unmount_views(const struct container *container);
/* Whether `mount` is a writable text that the container's first process writes. */
bool is_written_inside(const struct sandbox_spec *spec, const struct mount *mount);

/* engine_args.c */

/* Fills container->args. `entrypoint` is the command of the container's first process. */
int engine_args_make(struct container *container, const struct mount_vec *volumes,
                     const struct strvec *entrypoint);

/* host_binary.c */

/*
 * Shows the host's `program` with all that it needs, and appends the words that start it, up to its
 * first argument. `name` becomes its argv[0].
 */
void host_binary_add(struct sandbox_spec *spec, const char *program, const char *name,
                     struct strvec *words);
/* Makes `path` a script that starts the host's `program`, by way of the image's /bin/sh. */
void host_binary_add_at(struct sandbox_spec *spec, const char *program, const char *path);

/* container_monitor.c */

/*
 * Runs the container monitor. Returns the command's status once the container is gone, which is
 * soon after gym has closed `channel`.
 */
int container_monitor_run(const struct container *container, int channel);

/* container_init.c */

/* The main() of the container's first process. */
int container_init_main(void);

/* bootstrap.c */

#define BOOTSTRAP_SOCKET SANDBOX_GYM_DIR "/" MONITOR_SOCKET
/* Standard input, if that is a file (streams.h). */
#define BOOTSTRAP_INPUT SANDBOX_GYM_DIR "/input"

/* On the host: sends the spec and the streams. `mask` is from job_block_signals(). */
int bootstrap_send(int channel, const struct sandbox_spec *spec, const sigset_t *mask);

/*
 * In the container: takes over gym's streams, umask and ignored signals, fills in what
 * init.h needs of the spec with its symlinks and writable texts, and returns the channel.
 */
int bootstrap_receive(struct sandbox_spec *spec, sigset_t *mask);
