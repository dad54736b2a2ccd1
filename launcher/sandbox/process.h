/* Process mode: the plan, carried out with namespaces (confine.h) in a root of its own (root.h). */
#pragma once

#include "sandbox/mode.h"

struct outcome process_run(struct plan *plan, const struct session *session, const sigset_t *mask);
