/*
 * Shells that are opened ahead of their scripts, since opening one takes several round trips. Each
 * runs SPARE_COMMAND (script_wrapper.h), and serves one script.
 */
#pragma once

#include "run/remote/server/remote_sandbox.h"

enum {
    SPARES_REFRESH_S = 20
};

/* Takes a spare one, or opens one. Logs its failures, but for -ESTALE: the sandbox is gone. */
int spares_take(struct remote_sandbox *sandbox, struct cloud_shell **shell);
/* Opens a terminal, and fails likewise. */
int shell_open_terminal(struct remote_sandbox *sandbox, const char *command,
                        struct terminal_size size, struct cloud_shell **shell);
/* After one has broken: the others most likely have too. */
void spares_drop(void);
/* Replaces the old ones, since a server closes a connection that is never read. */
void spares_refresh(void);
