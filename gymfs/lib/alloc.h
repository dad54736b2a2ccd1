/*
 * Allocation that does not fail. Running out of memory ends the process, which a session survives
 * as it survives a kill; that spares every caller an error path that no test could cover well.
 * That also holds inside libc and the other libraries: malloc() never returns NULL.
 */
#pragma once

#include "lib/cleanup.h"

#define RETURNS_NONNULL __attribute__((returns_nonnull, warn_unused_result))

/* Ends a process that cannot go on, and has said why. */
_Noreturn void die_sigkill(void);
/* Passes on what another library allocated, and ends the process if that is NULL. */
RETURNS_NONNULL void *allocated(void *memory);
RETURNS_NONNULL void *xzalloc(size_t size);
RETURNS_NONNULL void *xreallocarray(void *memory, size_t count, size_t size);
RETURNS_NONNULL char *xstrdup(const char *text);
RETURNS_NONNULL char *xstrndup(const char *text, size_t length);
RETURNS_NONNULL char *xasprintf(const char *format, ...) PRINTF(1, 2);
RETURNS_NONNULL void *xmemdup(const void *bytes, size_t size);

/* Allocates a `type`, with the other arguments as its initializer. */
#define NEW(type, ...) ((type *)xmemdup(&(type){__VA_ARGS__}, sizeof(type)))
