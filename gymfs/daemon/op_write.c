/*
 * The requests that change contents. There is no write-back cache: each write() reaches the daemon
 * before it returns. So a quota refuses the very call that would cross it, and a kill loses nothing
 * that was acknowledged.
 */
#include "daemon/kernel_cache.h"
#include "daemon/operations.h"
#include "daemon/prepare_write.h"
#include "daemon/reply.h"
#include "overlay/read_log.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <sys/param.h>

/* A short copy is allowed, and lets other requests in between. */
enum {
    MAX_COPY_SIZE = 8 << 20
};

static void grow_to(struct overlay *overlay, struct node *node, uint64_t end)
{
    if (end > node->size)
        node_set_size(overlay, node, end);
}

/*
 * The kernel appends at the size that it has cached, and does not ask again first. If the user has
 * appended in the project since, that is in the middle of their text.
 */
static off_t write_offset(struct overlay *overlay, struct node *node, off_t offset,
                          const struct fuse_file_info *file)
{
    struct stat st;

    if (!(file->flags & O_APPEND) || file->writepage || !node->origin)
        return offset;
    if (node->in_upper)
        return (off_t)node->size;
    return node_stat(overlay, node, &st) == 0 ? st.st_size : offset;
}

void op_write(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t size, off_t asked,
              struct fuse_file_info *file)
{
    struct daemon *daemon = daemon_of(req);
    struct node *node = node_of(req, id);
    off_t offset = write_offset(daemon->overlay, node, asked, file);
    int fd = file->writepage
                 ? prepare_write_back(daemon, node)
                 : prepare_write(daemon, node, (uint64_t)offset, (uint64_t)offset + size);
    bool is_direct = file->fh == DIRECT_HANDLE && !file->writepage;
    int r = fd >= 0 && is_direct ? set_id_drop(req, node) : fd;
    ssize_t written = r < 0 ? -1 : pwrite(fd, bytes, size, offset);

    /* A write that is short for lack of room is made again, whole. */
    if (written >= 0 && (size_t)written < size && park_for_room(daemon)) {
        reply_result(req, PARKED);
        return;
    }
    if (written < 0) {
        reply_result(req,
                     cut_short_note_write(daemon->overlay, node, r < 0 ? r : negative_errno()));
        return;
    }
    grow_to(daemon->overlay, node, (uint64_t)(offset + written));
    if (file->writepage)
        attr_race_discard(daemon, node);
    if (offset != asked)
        invalidate_node(daemon, node);
    /* The kernel does not reliably drop what others have cached of a range written directly. */
    if (is_direct && node->was_read && written > 0)
        reply_write_after_invalidate(req, node, offset, (size_t)written);
    else
        fuse_reply_write(req, (size_t)written);
}

/*
 * Blocks past the end of a file would escape a quota that goes by size. So FALLOC_FL_KEEP_SIZE is
 * checked as if the file grew, and then acts only on the part that lies within it.
 */
static int allocate(struct daemon *daemon, struct node *node, int mode, off_t offset, off_t length)
{
    uint64_t end = (uint64_t)offset + (uint64_t)length;
    int fd = prepare_write(daemon, node, (uint64_t)offset, mode & FALLOC_FL_PUNCH_HOLE ? 0 : end);
    const struct timespec only_mtime[] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}};
    struct stat st;

    if (fd < 0)
        return fd;
    if (mode & FALLOC_FL_KEEP_SIZE && !(mode & FALLOC_FL_PUNCH_HOLE))
        length = MIN(length, (off_t)node->size - offset);
    int r = checked(length > 0 ? fallocate(fd, mode, offset, length) : futimens(fd, only_mtime));
    /* A call that fails on a full disk may have grown the file part of the way. */
    if (fstat(fd, &st) == 0)
        node_set_size(daemon->overlay, node, (uint64_t)st.st_size);
    attr_race_discard(daemon, node);
    return r;
}

void op_fallocate(fuse_req_t req, fuse_ino_t id, int mode, off_t offset, off_t length,
                  UNUSED struct fuse_file_info *file)
{
    struct daemon *daemon = daemon_of(req);
    struct node *node = node_of(req, id);
    int r = allocate(daemon, node, mode, offset, length);

    reply_result(req, cut_short_note_write(daemon->overlay, node, r));
}

static ssize_t copy_range(struct daemon *daemon, struct node *from, off_t from_offset,
                          struct node *to, off_t to_offset, size_t length)
{
    struct stat st;
    int r = node_stat(daemon->overlay, from, &st);

    if (r < 0 || from_offset >= st.st_size)
        return r;
    /* Callers ask for far more than there is, and only what there is counts against the quota. */
    length = MIN(MIN(length, MAX_COPY_SIZE), (size_t)(st.st_size - from_offset));
    int to_fd = prepare_write(daemon, to, (uint64_t)to_offset, (uint64_t)to_offset + length);
    if (to_fd < 0)
        return to_fd;
    int from_fd = view_file_fd(daemon->overlay, from);
    if (from_fd < 0)
        return from_fd;
    read_log_note(daemon->overlay, from, from_fd);
    /* On EXDEV or EOPNOTSUPP the kernel falls back to reads and writes. */
    ssize_t copied = copy_file_range(from_fd, &from_offset, to_fd, &to_offset, length, 0);
    if (copied < 0)
        return errno == ENOSYS || errno == EINVAL ? -EOPNOTSUPP : negative_errno();
    if (copied > 0)
        grow_to(daemon->overlay, to, (uint64_t)to_offset);
    return copied;
}

void op_copy_file_range(fuse_req_t req, fuse_ino_t from, off_t from_offset,
                        UNUSED struct fuse_file_info *from_file, fuse_ino_t to, off_t to_offset,
                        UNUSED struct fuse_file_info *to_file, size_t length, UNUSED int flags)
{
    ssize_t copied = copy_range(daemon_of(req), node_of(req, from), from_offset, node_of(req, to),
                                to_offset, length);

    if (copied < 0)
        reply_result(req,
                     cut_short_note_write(daemon_of(req)->overlay, node_of(req, to), (int)copied));
    else
        fuse_reply_write(req, (size_t)copied);
}
