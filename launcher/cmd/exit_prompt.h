/* The question at exit: review, merge, keep or discard. */
#pragma once

#include <signal.h>

/*
 * Asks only if someone is at the terminal, and keeps the session unless told otherwise. The session
 * must be unlocked. `mask` is from job_block_signals(), whose work this undoes.
 */
void exit_prompt(const char *session_dir, const sigset_t *mask);
