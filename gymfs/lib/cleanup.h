/*
 * Scope owns resources. A variable marked AUTO_* is released when it goes out of scope, unless
 * take_fd() or TAKE_PTR() has moved it to a new owner.
 */
#pragma once

#include "lib/io_error.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_pointee)
#define AUTO_CLOSE AUTO(close_fd)

#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define UNUSED __attribute__((unused))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define TAKE_PTR(pointer)                                                                          \
    __extension__({                                                                                \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

static inline void free_pointee(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_fd(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static inline int take_fd(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

/* errno as a result: always negative, so that a failure can never pass for a success. */
static inline int negative_errno(void)
{
    int r = -errno;

    io_error_note(r);
    return r < 0 ? r : -EIO;
}

/* Turns a system call's "-1 and errno" into a negative errno. */
static inline int checked(int result)
{
    return result < 0 ? negative_errno() : result;
}
