/* Files, by descriptor. Results are a negative errno on failure; descriptors are close-on-exec. */
#pragma once

#include "lib/buf.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/*
 * The one way to open anything in a project or a session: `path` cannot leave `dir_fd`, and no
 * symlink is followed (-ELOOP; with O_PATH | O_NOFOLLOW the last one is opened itself). The path
 * may be longer than PATH_MAX, and "" is the directory itself.
 */
int open_beneath(int dir_fd, const char *path, int flags, mode_t mode);
/* Opens a regular file for reading. Anything else is -EINVAL, and a FIFO does not block. */
int open_regular(int dir_fd, const char *path);
/* Opens for reading, without blocking, and leaves the access time alone where it may. */
int open_noatime(int dir_fd, const char *path);

/* "/proc/self/fd/N", for the calls that take no descriptor. */
struct fd_path {
    char text[32];
};
struct fd_path fd_path(int fd);

/* Closes every descriptor from `first` up that is not among `kept`, where -1 stands for none. */
int close_all_but(int first, const int *kept, size_t count);

/* Reads until `length` or the end of the file, and returns the count. */
ssize_t pread_full(int fd, void *bytes, size_t length, off_t offset);
int pwrite_all(int fd, const void *bytes, size_t length, off_t offset);
int write_all(int fd, const void *bytes, size_t length);
/* Appends the rest of `fd` to `out`; -EFBIG if that is more than `limit` bytes. */
int read_all(int fd, size_t limit, struct buf *out);
/* read_all() of open_regular(). */
int read_file(int dir_fd, const char *path, size_t limit, struct buf *out);
/* read_all() of one of the host's own files, which may be a symlink. A FIFO does not block. */
int read_path(const char *path, size_t limit, struct buf *out);
/* Appends all that a child has written to the file `fd`. */
int read_back(int fd, struct buf *out);
/* A nameless file in memory that holds these bytes, positioned at its start. */
int memory_file(const void *bytes, size_t length);
int read_link(int dir_fd, const char *name, char **target);

/* Replaces `name` in one rename. With `durable`, a power cut leaves the old or the new bytes. */
int replace_file(int dir_fd, const char *name, const void *bytes, size_t length, bool durable);

/* Makes the empty file `to` hold the first `length` bytes of `from`. Holes stay holes. */
int copy_contents(int from, int to, off_t length);
/* Returns 1 if the two files hold the same bytes, else 0. */
int same_contents(int a, int b);

static inline bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* git's rule: text has no NUL in its first 8000 bytes. */
bool looks_binary(const char *bytes, size_t length);
