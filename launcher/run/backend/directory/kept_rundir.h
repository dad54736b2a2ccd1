/*
 * The kept directories in directory mode. fusermount3 cannot mount one view in another, so there
 * they are plain folders of the stage: filled from the session at the start, and saved to it before
 * the stage is removed, be that by the run or by the next gym command.
 */
#pragma once

#include "run/sandbox/rundir.h"
#include "run/spec/spec.h"

/* Before layout_make(). Logs its failures. */
int kept_stage_fill(const struct plan *plan, const struct session *session,
                    const struct stage *stage);
/* Once nothing is mounted on the stage. Until it succeeds, that may hold the only copy. */
int kept_stage_save(const struct stage *stage);
