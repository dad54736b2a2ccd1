/*
 * Messages for people, on standard error, behind the program's name. Control characters other
 * than a newline are escaped, so a name inside a message cannot act on the terminal.
 *
 * A failure is logged once, by the layer that knows the cause and the fix. A function that logs
 * says so in its header; all others only return a negative errno.
 */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>

void log_error(const char *format, ...) PRINTF(1, 2);
void log_warning(const char *format, ...) PRINTF(1, 2);
void log_with_cause(int error, const char *format, ...) PRINTF(2, 3);
/* Drops this thread's messages until it is called with false. */
void log_mute(bool mute);

/* Logs the message and yields `error`, a negative errno. */
#define fail(error, ...) (log_error(__VA_ARGS__), (error))

/* The same, with the errno's text after the message. */
#define fail_errno(error, ...)                                                                     \
    __extension__({                                                                                \
        int error_ = (error);                                                                      \
        log_with_cause(error_, __VA_ARGS__);                                                       \
        error_;                                                                                    \
    })
