/*
 * A bounded set of open descriptors, so that any number of files can be served under a small
 * `ulimit -n`. An owner keeps a `struct cached_fd *`, which turns NULL when its descriptor is
 * closed to make room. The one used longest ago goes first.
 */
#pragma once

#include <stddef.h>

struct cached_fd {
    int fd;
    struct cached_fd **owner; /* NULL once pinned */
    struct cached_fd *newer;
    struct cached_fd *older;
};

struct fd_cache {
    struct cached_fd ring;
    size_t count;
    size_t capacity;
};

void fd_cache_init(struct fd_cache *cache, size_t capacity);
/* Takes `fd` over and returns it. A negative errno passes through. */
int fd_cache_put(struct fd_cache *cache, struct cached_fd **owner, int fd);
int fd_cache_use(struct fd_cache *cache, struct cached_fd *cached);
/* Keeps it open until it is dropped: for a file that no name leads to any more. */
void fd_cache_pin(struct fd_cache *cache, struct cached_fd *cached);
void fd_cache_drop(struct fd_cache *cache, struct cached_fd **owner);
