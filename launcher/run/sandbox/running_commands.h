/*
 * Which gym processes have a command running in a session, for `gym stop`. Each holds a read lock
 * on one file of the session. The kernel names the holder, and drops the lock when that one dies.
 */
#pragma once

#include "session/session.h"

#include <signal.h>

/* Makes gym end its command as the time limit does. All the usual signals go to the command. */
#define STOP_SIGNAL SIGPWR

/* Lists this process until it closes the descriptor that is returned. Needs job_block_signals(). */
int running_commands_add_self(const struct session *session);
/* Returns one of the processes, or 0 if there is none. */
pid_t running_commands_any(const struct session *session);
