/*
 * A small sandbox for a tool that gym runs on what an agent wrote, such as git. It has the
 * namespaces of process mode, and shows only the system's programs and the files that the tool is
 * given. It stays up from one run of the tool to the next, so it is built only once.
 */
#pragma once

#include "session/session.h"

#include <sys/types.h>

/* A file or directory of the host that the tool may use. */
struct tool_bind {
    char *source;
    char *target;
    bool writable;
};

DEFINE_VEC(tool_bind_vec, struct tool_bind);

/* All zeros is a closed tool sandbox. */
struct tool_sandbox {
    pid_t init;
    int channel;
    int root; /* the sandbox's root directory */
};

#define AUTO_TOOL_BINDS AUTO(tool_binds_clear)

void tool_binds_add(struct tool_bind_vec *binds, const char *source, const char *target,
                    bool writable);
void tool_binds_clear(struct tool_bind_vec *binds);

/*
 * Builds a sandbox for the first `tool` on PATH that is among the system's programs. The caller has
 * one thread. Logs its failures, but those inside the sandbox go to `log_fd`.
 */
int tool_sandbox_open(const struct session *session, const struct tool_bind_vec *binds,
                      const char *tool, int log_fd, struct tool_sandbox *sandbox);
/*
 * Returns the tool's exit status, once all that it started is gone too. A signal that kills the
 * tool, or that ends gym's process group, ends the sandbox: this run and all later ones give
 * -EINTR.
 */
int tool_sandbox_run(const struct tool_sandbox *sandbox, const struct strvec *argv,
                     const struct strvec *variables, const int streams[3]);
bool tool_sandbox_has_ended(const struct tool_sandbox *sandbox);
void tool_sandbox_close(struct tool_sandbox *sandbox);
