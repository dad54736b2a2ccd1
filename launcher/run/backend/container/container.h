/*
 * Docker mode: the spec, carried out in a container of Podman or Docker (engine.h).
 *
 *   gym ─┬─ gymfs, gateway        as in every mode (monitor.h)
 *        └─ container monitor ── podman or docker ┄┄ container (container_init.h)
 *
 * The image gives the system, and the spec's mounts become volumes (volumes.h). gym
 * itself is the container's first process (host_binary.h), so the time limit, the signals and the
 * filter are the same code as in process mode, and the container ends when gym does.
 */
#pragma once

#include "run/sandbox/run_result.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <signal.h>

struct run_result container_run(struct sandbox_spec *spec, const struct session *session,
                                const sigset_t *mask);
