/* Mode none: the command runs on the real project, with only a time limit and its clean-up. */
#pragma once

#include "run/sandbox/run_result.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <signal.h>

struct run_result none_run(struct sandbox_spec *spec, const struct session *session,
                           const sigset_t *mask);
