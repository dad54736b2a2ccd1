/* Sets of signals, and putting off those that end a command. */
#pragma once

#include "lib/cleanup.h"

#include <signal.h>
#include <stdbool.h>

#define AUTO_SIGNALS AUTO(signals_resume)

#define SIGNAL_SET(...) signal_set((const int[]){__VA_ARGS__, 0})

/* `numbers` ends with 0. */
sigset_t signal_set(const int *numbers);
/* As after nohup. Such a signal is to be left so. */
bool signal_is_ignored(int number);

/*
 * For as long as a command has files out that it must take back. Returns what signals_resume()
 * needs; a signal that came meanwhile takes effect then.
 */
sigset_t signals_defer(void);
void signals_resume(const sigset_t *before);
/* Whether such a signal is waiting, so that long work should be given up. */
bool signals_waiting(void);
