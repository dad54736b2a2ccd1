/* Editors end their agents with KILL, and a run that has no time limit must not be left behind. */
#pragma once

#include <sys/types.h>

enum {
    TERM_TO_KILL_MS = 5000
};

/*
 * Starts a child that exits with the caller's child `run`. If the caller dies first, it sends `run`
 * TERM, and later KILL. Returns its pid.
 */
pid_t parent_watch_start(pid_t run);
