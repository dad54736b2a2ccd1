/*
 * Process mode: the plan, carried out with namespaces.
 *
 *   gym ─┬─ gymfs                 on the host (daemon.h)
 *        └─ init ── command       in the sandbox (confine.h, root.h, init.h)
 */
#pragma once

#include "layer/session.h"
#include "sandbox/outcome.h"
#include "sandbox/plan.h"

#include <signal.h>

/*
 * Returns once the command, all that it started and the daemon are gone. Logs its failures. The
 * caller holds the session's lock, and has `mask` from job_block_signals().
 */
struct outcome process_run(const struct plan *plan, const struct session *session,
                           const sigset_t *mask);
