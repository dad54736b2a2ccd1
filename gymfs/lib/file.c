#include "lib/file.h"

#include "lib/alloc.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    CHUNK = 64 * 1024
};

static int open_short_path(int dir_fd, const char *path, int flags, mode_t mode)
{
    struct open_how how = {
        .flags = (unsigned)(flags | O_CLOEXEC),
        .mode = flags & O_CREAT ? mode : 0,
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
    };

    return checked((int)syscall(SYS_openat2, dir_fd, *path ? path : ".", &how, sizeof how));
}

int open_beneath(int dir_fd, const char *path, int flags, mode_t mode)
{
    AUTO_CLOSE int step = -1;

    while (strnlen(path, PATH_MAX) == PATH_MAX) {
        const char *slash = memrchr(path, '/', PATH_MAX);
        if (!slash)
            return -ENAMETOOLONG;
        AUTO_FREE char *head = xstrndup(path, (size_t)(slash - path));
        int next = open_short_path(dir_fd, head, O_PATH | O_DIRECTORY, 0);
        if (next < 0)
            return next;
        close_fd(&step);
        dir_fd = step = next;
        path = slash + 1;
    }
    return open_short_path(dir_fd, path, flags, mode);
}

int open_regular(int dir_fd, const char *path)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    struct stat st;

    if (fd < 0)
        return fd;
    if (fstat(fd, &st) < 0)
        return negative_errno();
    return S_ISREG(st.st_mode) ? take_fd(&fd) : -EINVAL;
}

int open_noatime(int dir_fd, const char *path)
{
    const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
    int fd = open_beneath(dir_fd, path, flags | O_NOATIME, 0);

    /* O_NOATIME is for the file's owner. */
    return fd == -EPERM ? open_beneath(dir_fd, path, flags, 0) : fd;
}

struct fd_path fd_path(int fd)
{
    struct fd_path path;

    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

int close_all_but(int first, const int *kept, size_t count)
{
    for (;;) {
        int next = -1;
        for (size_t i = 0; i < count; i++) {
            if (kept[i] >= first && (next < 0 || kept[i] < next))
                next = kept[i];
        }
        if (next != first &&
            close_range((unsigned)first, next < 0 ? ~0U : (unsigned)next - 1, 0) < 0)
            return negative_errno();
        if (next < 0)
            return 0;
        first = next + 1;
    }
}

ssize_t pread_full(int fd, void *bytes, size_t length, off_t offset)
{
    size_t done = 0;

    while (done < length) {
        ssize_t n = pread(fd, (char *)bytes + done, length - done, offset + (off_t)done);
        if (n == 0)
            break;
        if (n < 0 && errno != EINTR)
            return negative_errno();
        done += (size_t)MAX(n, 0);
    }
    return (ssize_t)done;
}

int pwrite_all(int fd, const void *bytes, size_t length, off_t offset)
{
    for (size_t done = 0; done < length;) {
        ssize_t n = pwrite(fd, (const char *)bytes + done, length - done, offset + (off_t)done);
        if (n < 0 && errno != EINTR)
            return negative_errno();
        done += (size_t)MAX(n, 0);
    }
    return 0;
}

int write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t n = write(fd, (const char *)bytes + done, length - done);
        if (n < 0 && errno != EINTR)
            return negative_errno();
        done += (size_t)MAX(n, 0);
    }
    return 0;
}

int read_all(int fd, size_t limit, struct buf *out)
{
    for (size_t done = 0; done <= limit;) {
        size_t room = MIN(buf_room(out) ?: CHUNK, CHUNK);
        ssize_t n = read(fd, buf_reserve(out, room), room);
        if (n == 0)
            return 0;
        if (n < 0 && errno != EINTR)
            return negative_errno();
        buf_advance(out, (size_t)MAX(n, 0));
        done += (size_t)MAX(n, 0);
    }
    return -EFBIG;
}

int read_file(int dir_fd, const char *path, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = open_regular(dir_fd, path);

    return fd < 0 ? fd : read_all(fd, limit, out);
}

int read_path(const char *path, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = checked(open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));

    return fd < 0 ? fd : read_all(fd, limit, out);
}

int read_back(int fd, struct buf *out)
{
    return lseek(fd, 0, SEEK_SET) < 0 ? negative_errno() : read_all(fd, SIZE_MAX, out);
}

int memory_file(const void *bytes, size_t length)
{
    AUTO_CLOSE int fd = checked(memfd_create("gym", MFD_CLOEXEC));

    if (fd < 0)
        return fd;
    int r = pwrite_all(fd, bytes, length, 0);
    return r < 0 ? r : take_fd(&fd);
}

int read_link(int dir_fd, const char *name, char **target)
{
    char bytes[PATH_MAX];
    ssize_t length = readlinkat(dir_fd, name, bytes, sizeof bytes);

    if (length < 0)
        return negative_errno();
    *target = xstrndup(bytes, (size_t)length);
    return 0;
}

static int write_new_file(int dir_fd, const char *name, const void *bytes, size_t length,
                          bool durable)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    if (fd < 0)
        return fd;
    int r = write_all(fd, bytes, length);
    if (r < 0 || !durable)
        return r;
    return checked(fsync(fd));
}

int replace_file(int dir_fd, const char *name, const void *bytes, size_t length, bool durable)
{
    AUTO_FREE char *temp = xasprintf("%s.new", name);
    int r = write_new_file(dir_fd, temp, bytes, length, durable);

    if (r == 0 && renameat(dir_fd, temp, dir_fd, name) < 0)
        r = negative_errno();
    if (r < 0)
        unlinkat(dir_fd, temp, 0);
    return r;
}

static int copy_range_by_hand(int from, int to, off_t offset, off_t end)
{
    char chunk[CHUNK];

    while (offset < end) {
        ssize_t n = pread_full(from, chunk, (size_t)MIN(end - offset, CHUNK), offset);
        if (n <= 0)
            return (int)n;
        int r = pwrite_all(to, chunk, (size_t)n, offset);
        if (r < 0)
            return r;
        offset += n;
    }
    return 0;
}

/* copy_file_range() shares blocks where it can, but refuses many pairs of file systems. */
static int copy_range(int from, int to, off_t offset, off_t end)
{
    for (off_t to_offset = offset; offset < end;) {
        if (copy_file_range(from, &offset, to, &to_offset, (size_t)(end - offset), 0) <= 0)
            return copy_range_by_hand(from, to, offset, end);
    }
    return 0;
}

int copy_contents(int from, int to, off_t length)
{
    for (off_t end = 0; end < length;) {
        off_t start = lseek(from, end, SEEK_DATA);
        if (start < 0 && errno == ENXIO)
            break;
        start = MAX(start, end);
        end = lseek(from, start, SEEK_HOLE);
        if (end <= start || end > length)
            end = length;
        int r = copy_range(from, to, start, end);
        if (r < 0)
            return r;
    }
    return checked(ftruncate(to, length));
}

int same_contents(int a, int b)
{
    char left[CHUNK];
    char right[CHUNK];

    for (off_t offset = 0;; offset += CHUNK) {
        ssize_t n = pread_full(a, left, CHUNK, offset);
        ssize_t m = pread_full(b, right, CHUNK, offset);
        if (n < 0 || m < 0)
            return (int)MIN(n, m);
        if (n != m || memcmp(left, right, (size_t)n) != 0)
            return 0;
        if (n < CHUNK)
            return 1;
    }
}

bool looks_binary(const char *bytes, size_t length)
{
    return length > 0 && memchr(bytes, '\0', MIN(length, 8000));
}
