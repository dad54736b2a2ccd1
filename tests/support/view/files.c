#include "files.h"

#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

enum {
    BLOCK = 4096
};

#define OK_AT(path, call) check_call(call, 0, path, __FILE__, __LINE__)

int open_file(const char *path, int flags)
{
    return OK_AT(path, open(path, flags | O_CLOEXEC, 0644));
}

struct stat stat_of(const char *path)
{
    struct stat st;

    OK_AT(path, lstat(path, &st));
    return st;
}

struct stat stat_of_fd(int fd)
{
    struct stat st;

    OK(fstat(fd, &st));
    return st;
}

mode_t permissions_of(const char *path)
{
    return stat_of(path).st_mode & ALLPERMS;
}

bool exists(const char *path)
{
    struct stat st;

    return lstat(path, &st) == 0;
}

static int create_with_parents(const char *path)
{
    AUTO_FREE char *parent = path_dirname(path);

    OK_AT(path, make_dirs(parent, 0755));
    return open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
}

bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static struct timespec file_time(int fd)
{
    OK(futimens(fd, NULL));
    return stat_of_fd(fd).st_ctim;
}

struct timespec next_file_time(void)
{
    AUTO_CLOSE int fd = open_file("clock", O_WRONLY | O_CREAT);
    struct timespec now;

    OK(clock_gettime(CLOCK_REALTIME, &now));
    EVENTUALLY(is_before(now, file_time(fd)));
    return file_time(fd);
}

void put(const char *path, const char *text)
{
    AUTO_CLOSE int fd = create_with_parents(path);

    OK_AT(path, write_all(fd, text, strlen(text)));
}

void put_sized(const char *path, off_t size)
{
    AUTO_CLOSE int fd = create_with_parents(path);

    OK_AT(path, grow(fd, size));
}

void append(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open_file(path, O_WRONLY | O_APPEND);

    OK_AT(path, write_all(fd, text, strlen(text)));
}

int grow(int fd, off_t size)
{
    off_t start = lseek(fd, 0, SEEK_END);
    uint64_t block[BLOCK / sizeof(uint64_t)];

    for (off_t done = 0; done < size; done += BLOCK) {
        for (size_t i = 0; i < LENGTH(block); i++)
            block[i] = hash_number((uint64_t)(start + done) + i);
        if (write_all(fd, block, (size_t)MIN(BLOCK, size - done)) < 0)
            return -1;
    }
    return 0;
}

char *map_shared(int fd, size_t length)
{
    char *bytes = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (bytes == MAP_FAILED)
        fail_msg("mmap: %s", strerror(errno));
    return bytes;
}

/* The file's text, with "@" for each NUL, or the reason why it cannot be read. */
static char *text_of(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_BUF struct buf text = {0};

    if (fd < 0 || read_all(fd, SIZE_MAX - 1, &text) < 0)
        buf_add_string(&text, strerror(errno));
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == '\0')
            text.data[i] = '@';
    return buf_take(&text);
}

/* Two paths, because inotify joins an event to the one before if they are alike. */
void overflow_inotify(const char *path, const char *other)
{
    AUTO_CLOSE int limit = open_file("/proc/sys/fs/inotify/max_queued_events", O_RDONLY);
    char text[32] = "";

    OK(read(limit, text, sizeof text - 1));
    for (long left = strtol(text, NULL, 10); left >= 0; left -= 2) {
        OK(chown(path, geteuid(), (gid_t)-1));
        OK(chown(other, geteuid(), (gid_t)-1));
    }
}

bool holds(const char *path, const char *text)
{
    AUTO_FREE char *found = text_of(path);

    return strcmp(found, text) == 0;
}

void assert_holds(const char *path, const char *text)
{
    AUTO_FREE char *found = text_of(path);

    if (strcmp(found, text) != 0)
        fail_msg("%s holds \"%s\", not \"%s\"", path, found, text);
}

void assert_reads(int fd, off_t offset, const char *text)
{
    char found[BLOCK] = "";

    assert_int_equal(OK(pread(fd, found, strlen(text), offset)), strlen(text));
    assert_string_equal(found, text);
}

void assert_same_contents(const char *path, const char *other)
{
    AUTO_CLOSE int left = open_file(path, O_RDONLY);
    AUTO_CLOSE int right = open_file(other, O_RDONLY);

    if (!OK_AT(path, same_contents(left, right)))
        fail_msg("%s differs from %s", path, other);
}

void assert_points_to(const char *path, const char *target)
{
    AUTO_FREE char *found = NULL;

    OK_AT(path, read_link(AT_FDCWD, path, &found));
    assert_string_equal(found, target);
}

void assert_absent(const char *path)
{
    struct stat st;

    check_call(lstat(path, &st), ENOENT, path, __FILE__, __LINE__);
}

static char *status_list_of(const char *dir)
{
    AUTO_OWNED struct strvec names = {0};
    AUTO_BUF struct buf listing = {0};

    OK_AT(dir, list_dir(AT_FDCWD, dir, &names));
    strvec_sort(&names);
    VEC_EACH (const char *, name, &names) {
        if (listing.length > 0)
            buf_add_char(&listing, ' ');
        buf_add_string(&listing, name);
    }
    return buf_take(&listing);
}

void assert_lists(const char *dir, const char *names)
{
    AUTO_FREE char *found = status_list_of(dir);

    if (strcmp(found, names) != 0)
        fail_msg("%s lists \"%s\", not \"%s\"", dir, found, names);
}
