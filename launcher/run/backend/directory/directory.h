/* Directory mode: the plan, laid out in a temporary folder (fake_root.h). No namespaces. */
#pragma once

#include "run/sandbox/run_result.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <signal.h>

struct outcome directory_run(struct plan *plan, const struct session *session,
                             const sigset_t *mask);
