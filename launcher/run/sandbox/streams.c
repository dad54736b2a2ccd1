#include "run/sandbox/streams.h"

#include "lib/file.h"
#include "lib/log.h"
#include "run/sandbox/detached_mount.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
    CHUNK = 64 * 1024
};

static const char *const NAMES[STREAM_COUNT] = {"input", "output", "error"};

/* An input without a name, such as a here-document, is nobody's work. */
static bool needs_pipe(int fd)
{
    struct statvfs mount;
    struct stat st;

    if (fstat(fd, &st) < 0 || !S_ISREG(st.st_mode))
        return false;
    if (fd != STDIN_FILENO)
        return true;
    return st.st_nlink > 0 && (fstatvfs(fd, &mount) < 0 || !(mount.f_flag & ST_RDONLY));
}

static bool outputs_are_one_file(void)
{
    struct stat output;
    struct stat errors;

    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           is_same_inode(&output, &errors);
}

static int open_pipe(struct streams *streams, int fd)
{
    int ends[2];

    /* Only one pipe for both keeps their order. */
    if (fd == STDERR_FILENO && outputs_are_one_file()) {
        streams->command_ends[fd] = fcntl(streams->command_ends[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0);
        return checked(streams->command_ends[fd]);
    }
    if (pipe2(ends, O_CLOEXEC) < 0)
        return negative_errno();
    streams->init_ends[fd] = ends[fd == STDIN_FILENO];
    streams->command_ends[fd] = ends[fd != STDIN_FILENO];
    return checked(fcntl(streams->init_ends[fd], F_SETFL, O_NONBLOCK));
}

int streams_open(struct streams *streams, bool is_wanted)
{
    *streams = (struct streams){.init_ends = {-1, -1, -1}, .command_ends = {-1, -1, -1}};
    for (int fd = 0; is_wanted && fd < STREAM_COUNT; fd++) {
        int r = needs_pipe(fd) ? open_pipe(streams, fd) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

void streams_adopt(const struct streams *streams)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        if (streams->command_ends[fd] >= 0)
            dup2(streams->command_ends[fd], fd);
    }
}

/* The command's end of the input stays open, to tell how much is unread. */
void streams_begin(struct streams *streams)
{
    close_fd(&streams->command_ends[STDOUT_FILENO]);
    close_fd(&streams->command_ends[STDERR_FILENO]);
    signal(SIGXFSZ, SIG_IGN);
}

void streams_prepare(const struct streams *streams, struct pollfd *slots)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        slots[fd] =
            (struct pollfd){streams->init_ends[fd], fd == STDIN_FILENO ? POLLOUT : POLLIN, 0};
}

static void give_up(struct streams *streams, int fd, int error)
{
    log_with_cause(error, "cannot pass on the command's standard %s", NAMES[fd]);
    close_fd(&streams->init_ends[fd]);
    streams->has_failed = true;
}

/* A write of PIPE_BUF bytes is whole or nothing. */
static void feed(struct streams *streams)
{
    char bytes[PIPE_BUF];
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);

    if (count < 0 && errno != EBADF)
        give_up(streams, STDIN_FILENO, negative_errno());
    else if (count <= 0)
        close_fd(&streams->init_ends[STDIN_FILENO]);
    else if (write(streams->init_ends[STDIN_FILENO], bytes, (size_t)count) < 0)
        lseek(STDIN_FILENO, -count, SEEK_CUR);
}

/* Returns how much it has passed on. After a failure the command's next write fails too. */
static ssize_t drain(struct streams *streams, int fd)
{
    static char bytes[CHUNK];
    ssize_t count = read(streams->init_ends[fd], bytes, sizeof bytes);
    int r = count > 0 ? write_all(fd, bytes, (size_t)count) : 0;

    if (r < 0)
        give_up(streams, fd, r);
    else if (count == 0)
        close_fd(&streams->init_ends[fd]);
    return r < 0 ? r : count;
}

void streams_serve(struct streams *streams, const struct pollfd *slots)
{
    if (slots[STDIN_FILENO].revents)
        feed(streams);
    for (int fd = STDOUT_FILENO; fd < STREAM_COUNT; fd++) {
        if (slots[fd].revents)
            drain(streams, fd);
    }
}

static int count_unread(int pipe_end)
{
    int count = 0;

    ioctl(pipe_end, FIONREAD, &count);
    return count;
}

/* Writes only what the pipes hold now, because a leftover process may write without end. */
void streams_end(struct streams *streams)
{
    if (streams->command_ends[STDIN_FILENO] >= 0)
        lseek(STDIN_FILENO, -count_unread(streams->command_ends[STDIN_FILENO]), SEEK_CUR);
    for (int fd = STDOUT_FILENO; fd < STREAM_COUNT; fd++) {
        ssize_t left = count_unread(streams->init_ends[fd]);
        for (ssize_t count; left > 0 && (count = drain(streams, fd)) > 0;)
            left -= count;
    }
}

static void copy_position(int from, int to)
{
    lseek(to, lseek(from, 0, SEEK_CUR), SEEK_SET);
}

static bool is_input(const struct stat *file)
{
    struct stat st;

    return fstat(STDIN_FILENO, &st) == 0 && S_ISREG(st.st_mode) && is_same_inode(&st, file);
}

char *stdin_locate(void)
{
    AUTO_FREE char *path = realpath(fd_path(STDIN_FILENO).text, NULL);
    struct stat st;

    if (!path || stat(path, &st) < 0 || !is_input(&st))
        return NULL;
    return (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY ? TAKE_PTR(path) : NULL;
}

int stdin_protect_with(const char *place)
{
    AUTO_CLOSE int copy = open(place, O_RDONLY | O_CLOEXEC);
    struct stat st;

    if (copy < 0 || fstat(copy, &st) < 0 || !is_input(&st))
        return -1;
    int original = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    copy_position(STDIN_FILENO, copy);
    dup2(copy, STDIN_FILENO);
    return original;
}

/* The file is found by name, because its descriptor's mount in the host cannot be copied. */
int stdin_protect(void)
{
    AUTO_FREE char *path = stdin_locate();
    AUTO_CLOSE int tree = path ? detached_copy(AT_FDCWD, path, MOUNT_ATTR_RDONLY) : -1;

    return tree < 0 ? -1 : stdin_protect_with(fd_path(tree).text);
}

void stdin_catch_up(int original)
{
    if (original >= 0)
        copy_position(STDIN_FILENO, original);
}
