#include "lib/fd_cache.h"

#include "lib/alloc.h"

void fd_cache_init(struct fd_cache *cache, size_t capacity)
{
    *cache = (struct fd_cache){.capacity = capacity};
    cache->ring.newer = cache->ring.older = &cache->ring;
}

static void leave_ring(struct fd_cache *cache, struct cached_fd *cached)
{
    cached->newer->older = cached->older;
    cached->older->newer = cached->newer;
    cache->count--;
}

static void enter_as_newest(struct fd_cache *cache, struct cached_fd *cached)
{
    cached->newer = &cache->ring;
    cached->older = cache->ring.older;
    cached->newer->older = cached->older->newer = cached;
    cache->count++;
}

int fd_cache_put(struct fd_cache *cache, struct cached_fd **owner, int fd)
{
    if (fd < 0)
        return fd;
    fd_cache_drop(cache, owner);
    if (cache->count >= cache->capacity)
        fd_cache_drop(cache, cache->ring.newer->owner);
    *owner = NEW(struct cached_fd, .fd = fd, .owner = owner);
    enter_as_newest(cache, *owner);
    return fd;
}

int fd_cache_use(struct fd_cache *cache, struct cached_fd *cached)
{
    if (cached->owner) {
        leave_ring(cache, cached);
        enter_as_newest(cache, cached);
    }
    return cached->fd;
}

void fd_cache_pin(struct fd_cache *cache, struct cached_fd *cached)
{
    if (cached && cached->owner) {
        leave_ring(cache, cached);
        cached->owner = NULL;
    }
}

void fd_cache_drop(struct fd_cache *cache, struct cached_fd **owner)
{
    struct cached_fd *cached = TAKE_PTR(*owner);

    if (!cached)
        return;
    fd_cache_pin(cache, cached);
    close_fd(&cached->fd);
    free(cached);
}
