#include "lib/log.h"

#include "lib/quote.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local bool is_muted;

void log_mute(bool mute)
{
    is_muted = mute;
}

/* Allocates nothing, because it also reports that memory ran out. */
PRINTF(3, 0) static void emit(const char *label, int error, const char *format, va_list args)
{
    char message[8192];
    int saved = errno;

    if (is_muted)
        return;
    vsnprintf(message, sizeof message, format, args);
    flockfile(stderr);
    fprintf(stderr, "%s: %s", program_invocation_short_name, label);
    print_escaped(stderr, message, strlen(message));
    fprintf(stderr, "%s%s\n", error ? ": " : "", error ? strerror(-error) : "");
    funlockfile(stderr);
    errno = saved;
}

void log_error(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    emit("", 0, format, args);
    va_end(args);
}

void log_warning(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    emit("warning: ", 0, format, args);
    va_end(args);
}

void log_with_cause(int error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    emit("", error, format, args);
    va_end(args);
}
