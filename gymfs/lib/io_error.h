/*
 * Whether the machine has failed a call: a bad disk, or no memory or descriptor to spare.
 *
 * Much of what gym reads may be missing, closed to it or malformed, and such a file then counts as
 * absent. An I/O error says nothing about the file, though, so no conclusion may rest on it. Rather
 * than have every reader pass that on, negative_errno() notes it, as stdio does for ferror():
 *
 *     unsigned seq = io_error_seq();
 *     ... read, and conclude ...
 *     r = io_error_since(seq);
 *
 * Each thread has its own count.
 */
#pragma once

/* `error` is a negative errno, of any kind. */
void io_error_note(int error);
unsigned io_error_seq(void);
/* The latest I/O error since `seq`, as a negative errno, or 0 if there was none. */
int io_error_since(unsigned seq);
