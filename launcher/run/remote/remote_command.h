/*
 * A command in a remote sandbox, as gymsh runs it from the local one: it has the view's changes
 * uploaded, relays the streams and signals, and has the command's changes fetched.
 */
#pragma once

#include "lib/json.h"

/* Beside gymsh, in a cloud mode: the "project", the "variables" that go along, and "quiet". */
#define REMOTE_SETTINGS_NAME "remote"

/* Whether the agent's commands run remotely. `dir_fd` is gymsh's directory, here and below. */
bool commands_are_remote(int dir_fd);

/* Transfers both ways, if there is a remote sandbox. What it has to say waits for a command. */
void remote_command_transfer(int dir_fd);

/* Each returns the status to exit with. */

/* Runs a program for the user. */
int remote_command_run(int dir_fd, char *const *argv);
/* Runs a shell for the user to type in. */
int remote_command_run_interactive(int dir_fd);
/* For an agent: runs bash with these arguments, or sh if the image has no bash. */
int remote_command_run_bash(int dir_fd, char *const *arguments);
/*
 * Likewise for `bash -c TEXT`. Unless `directory` is NULL, it is set to the one in which the text
 * has ended, if that is known, for the caller to free. One in the project is made on this side too.
 */
int remote_command_run_text(int dir_fd, const char *text, char **directory);
