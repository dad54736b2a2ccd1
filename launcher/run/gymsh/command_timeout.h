#pragma once

#include <stdint.h>

/*
 * gymsh stays as the shell's parent, in one process group with it, and adopts the command's
 * orphans, so that it can end those that have left the group too. It always ends with a status:
 * opencode misses a shell's death by a signal, and waits for its own time-out.
 */

/* Like fork(), with a negative errno. The caller is a group's leader and a subreaper afterwards. */
int shell_fork(void);
/*
 * Passes signals on to the shell `pid`, and returns the status to exit with. After `ms`, unless
 * that is 0, the socket in `dir_fd` gets a report and standard error a message. Then, or when TERM
 * arrives, every descendant gets TERM, and later KILL.
 */
int shell_wait(int pid, uint64_t ms, int dir_fd, const char *command);
