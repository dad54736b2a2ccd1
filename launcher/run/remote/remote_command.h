/*
 * A command in a remote sandbox, as gymsh runs it from the local one: it has the view's changes
 * uploaded, relays the streams and signals, and has the command's changes fetched.
 */
#pragma once

#include "lib/json.h"

/* Beside gymsh, in a cloud mode: the "variables" that go along, and whether gym is "quiet". */
#define REMOTE_SETTINGS_NAME "remote"

/* Whether the agent's commands run remotely. `dir_fd` is gymsh's directory, here and below. */
bool commands_are_remote(int dir_fd);

/* Each returns the status to exit with. */

/* Runs a program. */
int remote_command_run(int dir_fd, char *const *argv);
/* Runs bash with these arguments, or sh if the image has no bash. */
int remote_command_run_bash(int dir_fd, char *const *arguments);
/* Runs a shell for the user to type in. */
int remote_command_run_interactive(int dir_fd);
