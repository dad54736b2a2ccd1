/* Sets of signals, and putting off those that end a command. */
#pragma once

#include "lib/cleanup.h"

#include <signal.h>
#include <stdbool.h>

#define AUTO_SIGNALS AUTO(signals_resume)

#define SIGNAL_SET(...) signal_set((const int[]){__VA_ARGS__, 0})

/* `numbers` ends with 0. */
sigset_t signal_set(const int *numbers);
/* A signal that the caller of gym has ignored, as nohup does, must stay ignored. */
bool signal_is_ignored(int number);

/*
 * Blocks the signals that end a command, while it has temporary files to remove. Returns what
 * signals_resume() needs; a signal that came meanwhile takes effect then.
 */
sigset_t signals_defer(void);
void signals_resume(const sigset_t *before);
/* Whether a deferred signal is waiting, so that long work should be given up. */
bool signals_waiting(void);
