/* Directory mode: the spec, laid out in a temporary folder (fake_root.h). No namespaces. */
#pragma once

#include "run/sandbox/run_result.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <signal.h>

struct run_result directory_run(struct sandbox_spec *spec, const struct session *session,
                                const sigset_t *mask);
