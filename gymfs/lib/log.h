/*
 * Messages for people, each behind the program's name. They go to the thread's sink, which is
 * standard error unless the caller sets another. Control characters other than a newline are
 * escaped, so a name inside a message cannot act on the terminal.
 *
 * A failure is logged once, by the function that knows the cause and the fix. A function that logs
 * says so in its header; all others only return a negative errno.
 */
#pragma once

#include "lib/cleanup.h"

#include <stdio.h>

#define log_error(...) log_message("", 0, __VA_ARGS__)
#define log_warning(...) log_message("warning: ", 0, __VA_ARGS__)
#define log_with_cause(error, ...) log_message("", error, __VA_ARGS__)
/* The text of `error`, a negative errno, follows the message unless that is 0. */
void log_message(const char *label, int error, const char *format, ...) PRINTF(3, 4);
/* Passes on messages that were logged elsewhere: in a capture, or by another process. */
void log_forward(const char *messages);

/* Sets this thread's sink, and returns the one before. NULL stands for standard error. */
FILE *log_set_sink(FILE *sink);

/* A sink that collects messages in memory. Captures can nest. */
struct log_capture {
    FILE *outer_sink;
    char *messages;
    size_t length;
};

void log_capture_begin(struct log_capture *capture);
/* Returns what was logged since log_capture_begin(), for the caller to free. */
char *log_capture_end(struct log_capture *capture);

/* Logs the message and yields `error`, a negative errno. */
#define fail(error, ...) (log_error(__VA_ARGS__), (error))

/* Like fail(), with the errno's text after the message. */
#define fail_errno(error, ...)                                                                     \
    __extension__({                                                                                \
        int error_ = (error);                                                                      \
        log_with_cause(error_, __VA_ARGS__);                                                       \
        error_;                                                                                    \
    })

/* Like fail_errno(), but yields the exit `status`. */
#define fail_status(status, error, ...) (log_with_cause(error, __VA_ARGS__), (status))
