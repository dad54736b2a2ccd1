#include "base/alloc.h"

#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *allocated(void *memory)
{
    if (!memory) {
        log_error("out of memory");
        abort();
    }
    return memory;
}

void *xzalloc(size_t size)
{
    return allocated(calloc(1, size ? size : 1));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    return allocated(reallocarray(memory, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
    return allocated(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return allocated(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
    char *text = NULL;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return allocated(length < 0 ? NULL : text);
}
