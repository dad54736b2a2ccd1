/* The commands of gym. Each is in the file of its name; run.c has all that start a sandbox. */
#pragma once

#include "lib/command.h"

/* Plain `gym`, which starts the terminal interface of the agent. */
extern const struct command AGENT_COMMAND;
extern const struct command TUI_COMMAND;

extern const struct command RUN_COMMAND;
extern const struct command TRY_COMMAND;
extern const struct command SHELL_COMMAND;
extern const struct command ACP_COMMAND;
extern const struct command RESUME_COMMAND;
extern const struct command STOP_COMMAND;
extern const struct command AUTH_COMMAND;
extern const struct command LIST_COMMAND;
extern const struct command STATUS_COMMAND;
extern const struct command DIFF_COMMAND;
extern const struct command REVIEW_COMMAND;
extern const struct command MERGE_COMMAND;
extern const struct command UNDO_COMMAND;
extern const struct command HISTORY_COMMAND;
extern const struct command CHECKPOINT_COMMAND;
extern const struct command REWIND_COMMAND;
extern const struct command FORK_COMMAND;
extern const struct command CAT_COMMAND;
extern const struct command UPDATE_COMMAND;
extern const struct command DISCARD_COMMAND;
extern const struct command RESTORE_COMMAND;
extern const struct command GC_COMMAND;
extern const struct command BRANCH_COMMAND;
extern const struct command CHECK_COMMAND;
extern const struct command CONFIG_COMMAND;
extern const struct command DOCTOR_COMMAND;
extern const struct command LOG_COMMAND;
extern const struct command LIMIT_COMMAND;
extern const struct command ALLOW_COMMAND;
extern const struct command OPTIONS_COMMAND;
extern const struct command TRUST_COMMAND;
