/* opencode 1 and 2 as gym's agent. All but OPENCODE_DRIVER is for this directory alone. */
#pragma once

#include "config/settings.h"
#include "run/agent/agent.h"
#include "run/agent/opencode/providers.h"
#include "run/backend/backend.h"

#include <sys/types.h>

extern const struct agent_driver OPENCODE_DRIVER;

/* The directory of the session that is opencode's data directory in the sandbox. */
#define HISTORY_DIR "opencode"
#define CONTENT_VARIABLE "OPENCODE_CONFIG_CONTENT"

/* What opencode reads of other agents' files in HOME. */
static const char *const SHARED_FILES[] = {".claude/CLAUDE.md", ".claude/skills", ".agents"};

/* The functions that return an error log it. */

/* user_files.c: adds the user's directories and preferences, and the session's history. */
int add_user_files(struct sandbox *sandbox);
/* Adds the logins that the setup has for the sandbox, as files. opencode 2 gets empty ones. */
void add_login_files(const struct user_setup *setup);

/* masked_config.c: lays masked copies over the config in those directories, and in variables. */
void add_masked_config(struct user_setup *setup);
/* Whether opencode reads a file of this name in one of those directories as its config. */
bool is_config_name(const char *name);

/* injected_config.c: adds gym's part of opencode's config. `shell` is gymsh. */
int inject_config(struct agent_run *run, const struct user_setup *setup, const char *shell);
/* Whether the settings turn off any of opencode's tools, which takes gym's plugin. */
bool turns_tools_off(const struct settings *settings);

/* downloads.c: keeps opencode from waiting for hosts that it cannot reach. */
void turn_downloads_off(struct agent_run *run, const struct user_setup *setup);
/* Adds a read-only file. Returns where opencode finds it, for the caller to free. */
char *add_text_file(struct sandbox *sandbox, const char *name, const char *text);

/* ignore_files.c: writes the .gitignore files that opencode needs. Needs the lock, and no daemon.
 */
int provide_ignore_files(struct session *session, const char *start_dir);

/* history.c: four operations of the driver. */
bool history_has_conversation(const struct agent *agent, const struct session *session,
                              const char *id);
double history_last_used(const struct agent *agent, const struct session *session);
char *history_title(const struct agent *agent, const struct session *session);
int history_check_quota(const struct session *session);
/* Like history_check_quota(), without a message. */
bool history_is_too_large(const struct session *session);

/* agent_monitor.c: forks the monitor, and returns its pid. Needs job_block_signals(). */
pid_t agent_monitor_start(const struct session *session);
void agent_monitor_stop(pid_t monitor);
