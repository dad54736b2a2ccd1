/*
 * In a cloud mode, only the model's command runs remotely. The lines in which an agent has wrapped
 * it use files of this machine, so they run here, with a call of `gymsh --wrapped` in the command's
 * place. That call leaves the shell with the command's status and last directory.
 *
 * The command goes through a descriptor, so the local shell never sees any of the model's text.
 */
#pragma once

#include "run/gymsh/bash_call.h"

/* Sets the script for the local bash, which this process must become. Logs its failures. */
int wrapped_command_prepare(const char *gymsh, const struct bash_command *command, char **script);
/* Carries out `gymsh --wrapped COMMAND-FD DIRECTORY-FD`, and returns the status to exit with. */
int wrapped_command_run(int dir_fd, const char *command_fd, const char *directory_fd);
