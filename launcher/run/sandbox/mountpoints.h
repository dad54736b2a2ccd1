/* A bind into the project needs a mount point in the view, which is no work of the session's. */
#pragma once

#include "lib/json.h"
#include "run/spec/spec.h"
#include "session/session.h"

/* Before the daemon starts: a note of each mount point that the view lacks. */
json_t *mountpoints_note(const struct sandbox_spec *spec, struct session *session);
/* Once no sandbox uses them: discards those that are still empty. */
void mountpoints_drop(struct session *session, const json_t *notes);
