#include "daemon/cache_validate.h"

#include "daemon/invalidate.h"
#include "daemon/watch.h"
#include "lib/hash.h"
#include "overlay/view.h"

#include <sys/param.h>

uint64_t data_version(const struct stat *st)
{
    const int64_t parts[] = {st->st_size, st->st_mtim.tv_sec, st->st_mtim.tv_nsec,
                             st->st_ctim.tv_sec, st->st_ctim.tv_nsec};
    uint64_t stamp = 0;

    for (size_t i = 0; i < LENGTH(parts); i++)
        stamp = hash_number(stamp ^ (uint64_t)parts[i]);
    return stamp;
}

/* Whether the kernel may hold pages from before the host's last edit. */
static bool has_stale_pages(const struct node *node, const struct stat *st)
{
    return node->was_read && node->origin && !node->in_upper &&
           node->kernel_cached.stamp != data_version(st);
}

bool cache_note_attrs(struct node *node, const struct stat *st)
{
    /* The new size counts only once whoever asked runs again, and a reader may come first. */
    if (node->kernel_cached.stamp && node->kernel_cached.size != st->st_size)
        node->kernel_cached.of_an_edit = true;
    node->kernel_cached.size = st->st_size;
    node->kernel_cached.largest_size = MAX(node->kernel_cached.largest_size, st->st_size);
    if (has_stale_pages(node, st))
        return false;
    node->kernel_cached.stamp = data_version(st);
    return true;
}

bool cache_must_drop_pages(struct node *node, const struct stat *st)
{
    /* Given another size, the kernel drops them by itself. */
    bool must = has_stale_pages(node, st) && st->st_size == node->kernel_cached.size;

    node->kernel_cached.stamp = data_version(st);
    if (must)
        node->was_read = false;
    return must;
}

/* Or they would pass for stale, and the notice that drops them would discard the new size. */
static void note_first_pages(struct daemon *daemon, struct node *node)
{
    struct stat st;

    if (!node->was_read && node_stat(daemon->overlay, node, &st) == 0)
        node->kernel_cached.stamp = data_version(&st);
}

/*
 * New bytes must not go with the old size. If the file has grown, the kernel asks for the size when
 * the reader gets to the old end; if it has shrunk, it goes by the short read. But it discards
 * either answer if it is notified after it has asked. So all notices of the edit go out before this
 * read is answered. They can only begin, as one that drops pages waits for this read's.
 *
 * For a file that has shrunk, it is this read's answer that would be discarded, and padded with
 * zeros. Failing the kernel's read-ahead makes it send a new read, unseen by the reader.
 */
int cache_validate(struct daemon *daemon, struct node *node, off_t size, off_t end, bool is_direct)
{
    bool may_be_padded = size < node->kernel_cached.largest_size && end > size && !is_direct;

    if (size == node->kernel_cached.size && !may_be_padded && !node->kernel_cached.of_an_edit)
        return 0;
    watch_drain(daemon);
    pool_let_begin(&daemon->notifier);
    invalidate_attrs_now(daemon, node);
    node->kernel_cached.of_an_edit = false;
    note_first_pages(daemon, node);
    if (!may_be_padded)
        return 0;
    node->kernel_cached.size = node->kernel_cached.largest_size = size;
    return -ESTALE;
}
