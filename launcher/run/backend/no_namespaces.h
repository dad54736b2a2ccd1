/*
 * A run without namespaces, as directory.h and none.h have it. Here init does what the kernel does
 * for process mode: it ends what the command left, and after a kill of gym it removes the run
 * directory.
 */
#pragma once

#include "run/sandbox/run_result.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <signal.h>

struct run_result run_without_namespaces(struct sandbox_spec *spec, const struct session *session,
                                         const sigset_t *mask);
