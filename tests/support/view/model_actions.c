#include "model.h"

#include "files.h"
#include "lib/hash.h"
#include "tree.h"

#include <sys/mman.h>

#define ONE_OF(op, ...)                                                                            \
    ((const int[]){__VA_ARGS__})[(op)->variant % LENGTH(((const int[]){__VA_ARGS__}))]

enum {
    MAX_LENGTH = 64 * 1024
};

void open_side(struct side *side, const char *root)
{
    side->root = open_file(root, O_PATH | O_DIRECTORY);
    for (int i = 0; i < SLOTS; i++)
        side->held[i] = -1;
}

void close_side(struct side *side)
{
    close_fd(&side->root);
    for (int i = 0; i < SLOTS; i++)
        close_fd(&side->held[i]);
}

static int base_of(const struct side *side, const struct operation *op)
{
    return op->base == NO_SLOT ? side->root : side->held[op->base];
}

/* O_NONBLOCK, because the path may turn out to be a FIFO. */
static int open_path(const struct side *side, const struct operation *op, int flags)
{
    return openat(base_of(side, op), op->path, flags | O_NONBLOCK | O_CLOEXEC, op->mode);
}

static long write_to(int fd, const struct operation *op)
{
    static char bytes[MAX_LENGTH];

    for (size_t i = 0; i < op->length; i++)
        bytes[i] = (char)hash_number(op->variant + i);
    return pwrite(fd, bytes, op->length, op->offset);
}

static long read_from(int fd, const struct operation *op)
{
    static char bytes[MAX_LENGTH];
    ssize_t length = pread(fd, bytes, op->length, op->offset);

    return length <= 0 ? length : (long)(hash_bytes(bytes, (size_t)length) >> 33);
}

static long truncate_to(int fd, const struct operation *op)
{
    return ftruncate(fd, op->offset);
}

static long allocate_in(int fd, const struct operation *op)
{
    int mode = ONE_OF(op, 0, FALLOC_FL_KEEP_SIZE, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE);

    return fallocate(fd, mode, op->offset, (off_t)op->length);
}

static long store_in(int fd, const struct operation *op)
{
    struct stat st;

    if (fstat(fd, &st) < 0)
        return -1;
    if (!S_ISREG(st.st_mode) || st.st_size == 0)
        return 0;
    char *bytes = mmap(NULL, (size_t)st.st_size, PROT_WRITE, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED)
        return -1;
    bytes[op->offset % st.st_size] = (char)op->variant;
    int result = msync(bytes, (size_t)st.st_size, MS_SYNC);
    return munmap(bytes, (size_t)st.st_size) ?: result;
}

/* Defines NAME_path, which opens the path for one call, and NAME_held, which uses a slot. */
#define BY_PATH_AND_BY_SLOT(name, call, flags)                                                     \
    static long name##_path(struct side *side, const struct operation *op)                         \
    {                                                                                              \
        AUTO_CLOSE int fd = open_path(side, op, flags);                                            \
        return fd < 0 ? -1 : call(fd, op);                                                         \
    }                                                                                              \
    static long name##_held(struct side *side, const struct operation *op)                         \
    {                                                                                              \
        return call(side->held[op->slot], op);                                                     \
    }

BY_PATH_AND_BY_SLOT(read, read_from, O_RDONLY)
BY_PATH_AND_BY_SLOT(write, write_to, O_WRONLY | ONE_OF(op, 0, 0, O_APPEND, O_APPEND, O_TRUNC))
BY_PATH_AND_BY_SLOT(truncate, truncate_to, O_WRONLY)
BY_PATH_AND_BY_SLOT(allocate, allocate_in, O_WRONLY)
BY_PATH_AND_BY_SLOT(store, store_in, O_RDWR)

static long create(struct side *side, const struct operation *op)
{
    int flags = O_CREAT | ONE_OF(op, O_WRONLY | O_EXCL, O_WRONLY | O_TRUNC, O_RDWR);
    AUTO_CLOSE int fd = open_path(side, op, flags);

    return fd < 0 ? -1 : write_to(fd, op);
}

static long hold_with(struct side *side, const struct operation *op, int flags)
{
    int fd = open_path(side, op, flags);

    if (fd < 0)
        return -1;
    close_fd(&side->held[op->slot]);
    side->held[op->slot] = fd;
    return 0;
}

static long hold_file(struct side *side, const struct operation *op)
{
    return hold_with(side, op, ONE_OF(op, O_RDONLY, O_RDWR, O_RDWR, O_WRONLY, O_RDWR | O_APPEND));
}

static long hold_new(struct side *side, const struct operation *op)
{
    return hold_with(side, op, O_CREAT | ONE_OF(op, O_WRONLY, O_RDWR));
}

static long hold_dir(struct side *side, const struct operation *op)
{
    return hold_with(side, op, O_RDONLY | O_DIRECTORY);
}

/* In decimal: the size, then two digits of link count, then five of mode. */
static long summary_of(const struct stat *st)
{
    long size_and_links = S_ISDIR(st->st_mode) ? 0 : st->st_size * 100 + (long)st->st_nlink;

    return size_and_links * 100000 + st->st_mode;
}

static long stat_path(struct side *side, const struct operation *op)
{
    struct stat st;

    return fstatat(base_of(side, op), op->path, &st, AT_SYMLINK_NOFOLLOW) ?: summary_of(&st);
}

static long stat_held(struct side *side, const struct operation *op)
{
    struct stat st;

    return fstat(side->held[op->slot], &st) ?: summary_of(&st);
}

static long sync_held(struct side *side, const struct operation *op)
{
    return fsync(side->held[op->slot]);
}

/* A directory stays open to its owner, or the comparison could not look inside. */
static mode_t mode_for(mode_t type, const struct operation *op)
{
    return S_ISDIR(type) ? op->mode | S_IRUSR | S_IXUSR : op->mode;
}

static long chmod_path(struct side *side, const struct operation *op)
{
    struct stat st;

    return fstatat(base_of(side, op), op->path, &st, 0)
               ?: fchmodat(base_of(side, op), op->path, mode_for(st.st_mode, op), 0);
}

static long chmod_held(struct side *side, const struct operation *op)
{
    struct stat st;

    return fstat(side->held[op->slot], &st)
               ?: fchmod(side->held[op->slot], mode_for(st.st_mode, op));
}

static long set_time(struct side *side, const struct operation *op)
{
    const struct timespec times[2] = {{.tv_nsec = UTIME_OMIT},
                                      {op->variant % SET_TIMES_END, op->offset}};

    return utimensat(base_of(side, op), op->path, times, AT_SYMLINK_NOFOLLOW);
}

static long make_dir(struct side *side, const struct operation *op)
{
    return mkdirat(base_of(side, op), op->path, mode_for(S_IFDIR, op));
}

static long make_fifo(struct side *side, const struct operation *op)
{
    return mkfifoat(base_of(side, op), op->path, op->mode);
}

/* No target is absolute or has "..", so no path can lead out of the tree. */
static long make_symlink(struct side *side, const struct operation *op)
{
    static const char *const targets[] = {"a", "b", "c/d", "nowhere"};

    return symlinkat(targets[op->variant % LENGTH(targets)], base_of(side, op), op->path);
}

static long make_link(struct side *side, const struct operation *op)
{
    return linkat(base_of(side, op), op->path, side->root, op->other, 0);
}

static long remove_file(struct side *side, const struct operation *op)
{
    return unlinkat(base_of(side, op), op->path, 0);
}

static long remove_dir(struct side *side, const struct operation *op)
{
    return unlinkat(base_of(side, op), op->path, AT_REMOVEDIR);
}

static long move(struct side *side, const struct operation *op)
{
    unsigned flags = (unsigned)ONE_OF(op, 0, 0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE);

    return renameat2(base_of(side, op), op->path, side->root, op->other, flags);
}

const struct action actions[] = {
    {"create", 6, NEW_NAME, create},
    {"mkdir", 5, NEW_NAME, make_dir},
    {"mkfifo", 1, NEW_NAME, make_fifo},
    {"symlink", 2, NEW_NAME, make_symlink},
    {"link", 4, S_IFREG, make_link},
    {"link anything", 1, 0, make_link},
    {"unlink", 5, S_IFREG, remove_file},
    {"unlink anything", 3, 0, remove_file},
    {"rmdir", 5, S_IFDIR, remove_dir},
    {"rename directory", 14, S_IFDIR, move},
    {"rename anything", 12, 0, move},
    {"read", 3, S_IFREG, read_path},
    {"write", 6, S_IFREG, write_path},
    {"truncate", 2, S_IFREG, truncate_path},
    {"fallocate", 2, S_IFREG, allocate_path},
    {"mmap", 1, S_IFREG, store_path},
    {"lstat", 3, 0, stat_path},
    {"chmod", 5, 0, chmod_path},
    {"utimens", 5, 0, set_time},
    {"hold file", 7, S_IFREG, hold_file},
    {"hold new file", 1, NEW_NAME, hold_new},
    {"hold directory", 2, S_IFDIR, hold_dir},
    {"read slot", 3, OPEN_SLOT, read_held},
    {"write slot", 4, OPEN_SLOT, write_held},
    {"truncate slot", 1, OPEN_SLOT, truncate_held},
    {"fallocate slot", 1, OPEN_SLOT, allocate_held},
    {"mmap slot", 1, OPEN_SLOT, store_held},
    {"fstat slot", 3, OPEN_SLOT, stat_held},
    {"fchmod slot", 1, OPEN_SLOT, chmod_held},
    {"fsync slot", 1, OPEN_SLOT, sync_held},
    {0},
};
