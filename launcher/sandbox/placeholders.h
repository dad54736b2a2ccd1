/* A bind into the project needs a mount point in the view, which is no work of the session's. */
#pragma once

#include "layer/session.h"
#include "sandbox/plan.h"

/* Before the daemon starts: appends a note of each mount point that the view lacks. */
void placeholders_note(const struct plan *plan, struct session *session, struct vec *notes);
/* Once it is gone: discards those that are still empty, and empties `notes`. */
void placeholders_drop(struct session *session, struct vec *notes);
