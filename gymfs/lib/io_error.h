/*
 * Whether the machine has failed a call: a bad disk, or no memory or descriptor to spare.
 *
 * Much of what gym reads may be missing, closed to it or malformed, and such a file then counts as
 * absent. A mishap says nothing about the file, though, so no conclusion may rest on it. Rather
 * than have every reader pass that on, negative_errno() notes it, as stdio does for ferror():
 *
 *     unsigned mark = mishap_mark();
 *     ... read, and conclude ...
 *     r = mishap_since(mark);
 *
 * Each thread has its own count.
 */
#pragma once

/* `error` is a negative errno, of any kind. */
void mishap_note(int error);
unsigned mishap_mark(void);
/* The latest one as a negative errno, or 0 if there was none. */
int mishap_since(unsigned mark);
