/*
 * The agent monitor looks after opencode's state while opencode runs. It is a process on the host
 * that syncs the logins on loan (login_copy.h), and ends the run if the history outgrows its bound
 * (state_quota.h). If gym is killed, it still saves the tokens and removes the copies.
 */
#pragma once

#include "run/agent/opencode/login_copy.h"

#include <sys/types.h>

/* All zeros is one that has no loans and does not run. */
struct agent_monitor {
    struct login_copy login_copies[LOGIN_KINDS];
    pid_t pid;
};

/* The loans are its own from here on. Needs job_block_signals(). Logs its failures. */
int agent_monitor_start(struct agent_monitor *agent_monitor, const struct session *session);
/* Returns once the loans have ended. Call it when the sandbox is gone, and before the session. */
void agent_monitor_stop(struct agent_monitor *agent_monitor);
