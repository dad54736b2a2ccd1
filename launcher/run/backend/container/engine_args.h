/*
 * The engine's command line. Any user of the machine can read it, so it holds paths and no more:
 * the command and its environment go through bootstrap.h.
 */
#pragma once

#include "run/backend/container/volumes.h"
#include "run/spec/spec.h"

/*
 * Appends the arguments from "run" on. `volumes` are from volumes_make(), and `entry` starts the
 * container's first process. Logs its failures.
 */
int engine_run_args(const struct sandbox_spec *spec, const char *name,
                    const struct volume_vec *volumes, const struct strvec *entry,
                    struct strvec *args);
