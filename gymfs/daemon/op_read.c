/* The requests that read contents. The kernel caches those, so each is asked for once. */
#include "daemon/kernel_cache.h"
#include "daemon/operations.h"
#include "daemon/reply.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "overlay/merge_base.h"
#include "overlay/read_log.h"
#include "overlay/view.h"

#include <fcntl.h>

/* A short read that ends at the size that the file just had needs no second one to confirm it. */
static ssize_t read_range(int fd, char *bytes, size_t size, off_t offset, off_t file_size)
{
    ssize_t length = pread(fd, bytes, size, offset);

    if (length < 0)
        return negative_errno();
    if (offset + length == file_size)
        return length;
    ssize_t more = pread_full(fd, bytes + length, size - (size_t)length, offset + length);
    return more < 0 ? more : length + more;
}

void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file)
{
    struct daemon *daemon = daemon_of(req);
    struct node *node = node_of(req, id);
    AUTO_FREE char *bytes = xreallocarray(NULL, size, 1);
    struct stat lower;
    bool in_lower = !node->in_upper && !node->unlinked && node->origin &&
                    view_stat_for_reading(daemon->overlay, node, &lower) == 0;
    int r = in_lower ? cache_validate(daemon, node, lower.st_size, offset + (off_t)size,
                                      file->flags & O_DIRECT)
                     : 0;

    if (r < 0) {
        reply_result(req, r);
        return;
    }
    int fd = view_file_fd(daemon->overlay, node);
    ssize_t length =
        fd < 0 ? fd : read_range(fd, bytes, size, offset, in_lower ? lower.st_size : -1);
    if (length < 0) {
        reply_result(req, (int)length);
        return;
    }
    node->was_read = true;
    fuse_reply_buf(req, bytes, (size_t)length);
    /* The read is noted after the reply, so that the reader does not wait for that. */
    if (in_lower && offset == 0 && length == lower.st_size)
        read_log_note_whole(daemon->overlay, node, &lower, bytes);
    else if (!node->in_upper)
        read_log_note(daemon->overlay, node, fd);
    else if (offset == 0)
        merge_base_note_read(daemon->overlay, node);
}

void op_readlink(fuse_req_t req, fuse_ino_t id)
{
    struct node *node = node_of(req, id);
    AUTO_FREE char *target = NULL;
    int r = view_read_link(daemon_of(req)->overlay, node, &target);

    node->was_read = true;
    if (r < 0)
        reply_result(req, r);
    else
        fuse_reply_readlink(req, target);
}

/* Only SEEK_DATA and SEEK_HOLE come here. The kernel does the rest by itself. */
void op_lseek(fuse_req_t req, fuse_ino_t id, off_t offset, int whence,
              UNUSED struct fuse_file_info *file)
{
    int fd = view_file_fd(daemon_of(req)->overlay, node_of(req, id));
    off_t found = fd < 0 ? -1 : lseek(fd, offset, whence);

    if (found < 0)
        reply_result(req, fd < 0 ? fd : negative_errno());
    else
        fuse_reply_lseek(req, found);
}
