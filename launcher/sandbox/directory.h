/* Directory mode: the plan, laid out in a temporary folder (layout.h), with no namespaces. */
#pragma once

#include "sandbox/mode.h"

struct outcome directory_run(struct plan *plan, const struct session *session,
                             const sigset_t *mask);
