#include "lib/log.h"

#include "lib/alloc.h"
#include "lib/quote.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local FILE *thread_sink;

FILE *log_set_sink(FILE *sink)
{
    FILE *before = thread_sink;

    thread_sink = sink;
    return before;
}

void log_capture_begin(struct log_capture *capture)
{
    FILE *memory = allocated(open_memstream(&capture->messages, &capture->length));

    capture->outer_sink = log_set_sink(memory);
}

char *log_capture_end(struct log_capture *capture)
{
    fclose(log_set_sink(capture->outer_sink));
    return TAKE_PTR(capture->messages);
}

void log_forward(const char *messages)
{
    fputs(messages, thread_sink ?: stderr);
}

/* Allocates nothing, because it also reports that memory ran out. */
void log_message(const char *label, int error, const char *format, ...)
{
    va_list args;
    char message[8192];
    int saved = errno;
    FILE *sink = thread_sink ?: stderr;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    flockfile(sink);
    fprintf(sink, "%s: %s", program_invocation_short_name, label);
    print_escaped(sink, message, strlen(message));
    fprintf(sink, "%s%s\n", error ? ": " : "", error ? strerror(-error) : "");
    funlockfile(sink);
    errno = saved;
}
