/* Process mode: the spec, in namespaces (namespaces.h) and a root of its own (rootfs.h). */
#pragma once

#include "run/sandbox/run_result.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <signal.h>

struct run_result process_run(struct sandbox_spec *spec, const struct session *session,
                              const sigset_t *mask);
