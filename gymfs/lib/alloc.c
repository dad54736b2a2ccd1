#include "lib/alloc.h"

#include "lib/log.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
#define IS_SANITIZED 1
#elif defined __has_feature
#define IS_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define IS_SANITIZED 0
#endif

/* Not abort(), which could leave a core file in the project. */
void die_sigkill(void)
{
    raise(SIGKILL);
    _exit(128 + SIGKILL); /* the first process of a namespace cannot kill itself */
}

void *allocated(void *memory)
{
    if (!memory) {
        log_set_sink(NULL);
        log_error("out of memory; no work is lost, so free some or raise its limit, and try again");
        die_sigkill();
    }
    return memory;
}

/*
 * Libraries allocate through malloc() and its relatives too. Many report a failure as "no match",
 * "no such key" or "end of file", or not at all, so they never get to see one. A sanitizer needs
 * the names for itself.
 */
#if !IS_SANITIZED
static struct {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *memory, size_t size);
} next;

/* Runs at the first allocation, which may precede any constructor, but not a second thread. */
static void find_next(void)
{
    if (next.malloc)
        return;
    next.calloc = dlsym(RTLD_NEXT, "calloc");
    next.realloc = dlsym(RTLD_NEXT, "realloc");
    next.malloc = dlsym(RTLD_NEXT, "malloc");
}

void *malloc(size_t size)
{
    find_next();
    return allocated(next.malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
    find_next();
    return allocated(next.calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
    find_next();
    ptr = next.realloc(ptr, size);
    return size > 0 ? allocated(ptr) : ptr;
}
#endif

void *xzalloc(size_t size)
{
    return allocated(calloc(1, size ? size : 1));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    return allocated(reallocarray(memory, count ? count : 1, size));
}

void *xmemdup(const void *bytes, size_t size)
{
    return memcpy(xzalloc(size), bytes, size);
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
