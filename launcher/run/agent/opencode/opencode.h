/* opencode as gym's agent. All but OPENCODE_DRIVER is for this directory alone. */
#pragma once

#include "config/settings.h"
#include "run/agent/agent.h"
#include "run/agent/opencode/logins.h"
#include "run/backend/backend.h"

#include <sys/types.h>

extern const struct agent_driver OPENCODE_DRIVER;

/* The directory of the session that is opencode's data directory in the sandbox. */
#define HISTORY_DIR "opencode"

/* The functions that return an error log it. */

/* user_files.c: adds the user's config, caches and preferences, and fills `login_copies`. */
int add_user_files(struct sandbox *sandbox, struct login_copy login_copies[LOGIN_KINDS]);

/* injected_config.c: adds gym's part of opencode's config. `shell` is gymsh. */
int inject_config(struct agent_run *run, const char *shell);
/* Whether the settings turn off any of opencode's tools, which takes a plugin. */
bool turns_tools_off(const struct settings *settings);
/* Writes the .gitignore files that opencode needs. Needs the session's lock, and no daemon. */
int provide_ignore_files(struct session *session, const char *start_dir);

/* history.c: three operations of the agent's table. */
bool history_has_conversation(const struct agent *agent, const struct session *session,
                              const char *id);
double history_last_used(const struct agent *agent, const struct session *session);
int history_check_quota(const struct session *session);
/* Like history_check_quota(), without a message. */
bool history_is_too_large(const struct session *session);

/* agent_monitor.c. All zeros is a monitor that has no login copies and does not run. */
struct agent_monitor {
    struct login_copy login_copies[LOGIN_KINDS];
    pid_t pid;
};

/* Forks the monitor, which takes the login copies over. Needs job_block_signals(). */
int agent_monitor_start(struct agent_monitor *monitor, const struct session *session);
/* Returns once the login copies are saved and removed. The session must still be open. */
void agent_monitor_stop(struct agent_monitor *monitor);
