/*
 * The kept directories in directory mode. fusermount3 cannot mount one view in another, so there
 * they are plain folders of the run directory: filled from the session at the start, and saved to
 * it before the run directory is removed, be that by the run or by the next gym command.
 */
#pragma once

#include "run/sandbox/rundir.h"
#include "run/spec/spec.h"

/* Before fake_root_make(). Logs its failures. */
int kept_rundir_fill(const struct sandbox_spec *spec, const struct session *session,
                     const struct rundir *rundir);
/* Once nothing is mounted on the run directory. Until it succeeds, that may hold the only copy. */
int kept_rundir_save(const struct rundir *rundir);
