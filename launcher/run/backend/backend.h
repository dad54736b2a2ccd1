/*
 * Carries a spec out in its mode. gym-sandbox(7) says what each mode protects.
 *
 *   process     Every mount is a mount, in a root of its own (process_backend.h).
 *   docker      The same in a container, whose image gives the system (container.h).
 *   directory   The spec's tree is laid out in a temporary folder, with views for mounts, and HOME,
 *               TMPDIR and the XDG variables lead there (directory.h).
 *   none        The real project, the real home and gym's own environment, with the spec's other
 *               variables on top. Of the mounts only the texts exist, at their fake_root_path().
 */
#pragma once

#include "run/sandbox/run_result.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <signal.h>

/*
 * Completes the spec with the gateway's variables and the view of an outer git directory, warns of
 * what a weaker mode leaves open, and runs the command. Returns once that, all that it started and
 * all that served it are gone. Logs its failures. The caller has one thread, holds the session's
 * lock, and has `mask` from job_block_signals().
 */
struct run_result backend_run(struct sandbox_spec *spec, const struct session *session,
                              const sigset_t *mask);
