/*
 * gymsh stays as the shell's parent, in one process group with it, so that what opencode sends that
 * group reaches all of the command. It always ends with a status: opencode misses a shell's death
 * by a signal, and waits for its own time-out.
 */
#pragma once

#include <stdint.h>

/* Like fork(), with a negative errno. The caller leads a process group afterwards. */
int supervise_fork(void);
/*
 * Passes signals on to `shell`, and returns the status to exit with. After `ms`, unless that is 0,
 * the socket in `dir_fd` gets a report, standard error a message, and the group TERM, then KILL.
 */
int supervise_shell(int shell, uint64_t ms, int dir_fd, const char *command);
