/*
 * A run without namespaces, as directory.h and none.h have it. Here init does what the kernel does
 * for process mode: it ends what the command left, and after a kill of gym it removes the stage.
 */
#pragma once

#include "run/sandbox/run_result.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <signal.h>

struct outcome staged_run(struct plan *plan, const struct session *session, const sigset_t *mask);
