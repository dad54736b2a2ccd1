/*
 * gymsh becomes the shell, so the status, the signals and the process group are just what they
 * would be without it. What ends a command at its time limit is a process beside it.
 */
#pragma once

#include <stdint.h>

/*
 * Makes the caller lead a process group. If the caller is still there after `ms`, that group gets
 * a message on standard error, TERM, and later KILL; and the socket in `dir_fd` gets a report.
 */
int watchdog_start(uint64_t ms, int dir_fd, const char *command);
