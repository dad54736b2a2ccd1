/*
 * A tool sandbox is process mode for a tool of gym's own that reads what a sandbox wrote: the same
 * walls (namespaces.h), around nothing but the system's programs and the files that the tool is
 * given. It stays up from one run of the tool to the next, so the walls are paid for once.
 */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

#include <sys/types.h>

/* All zeros is a closed one. */
struct tool_sandbox {
    pid_t init;
    int channel;
    int root; /* to look at what it shows */
};

/* The system's programs, less what is the user's. The caller adds the tool's files. */
void tool_sandbox_plan(const struct session *session, struct sandbox_spec *spec);
/*
 * For the first `tool` on PATH that the spec shows. The caller has one thread. Logs its failures;
 * those in building the walls go to `log_fd`.
 */
int tool_sandbox_open(const struct sandbox_spec *spec, const char *tool, int log_fd,
                      struct tool_sandbox *cell);
/*
 * Returns the tool's exit status, once all that it started is gone too. A signal that kills it, or
 * that ends gym's process group, ends the tool sandbox: this run and all later ones give -EINTR.
 */
int tool_sandbox_run(const struct tool_sandbox *cell, const struct strvec *argv,
                     const struct strvec *variables, const int streams[3]);
bool tool_sandbox_has_ended(const struct tool_sandbox *cell);
void tool_sandbox_close(struct tool_sandbox *cell);
