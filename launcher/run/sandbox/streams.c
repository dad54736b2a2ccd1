#include "run/sandbox/streams.h"

#include "lib/file.h"
#include "lib/log.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>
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
        streams->far_ends[fd] = fcntl(streams->far_ends[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0);
        return checked(streams->far_ends[fd]);
    }
    if (pipe2(ends, O_CLOEXEC) < 0)
        return negative_errno();
    streams->near_ends[fd] = ends[fd == STDIN_FILENO];
    streams->far_ends[fd] = ends[fd != STDIN_FILENO];
    return checked(fcntl(streams->near_ends[fd], F_SETFL, O_NONBLOCK));
}

int streams_open(struct streams *streams, bool is_wanted)
{
    int r = 0;

    *streams = (struct streams){.near_ends = {-1, -1, -1}, .far_ends = {-1, -1, -1}};
    for (int fd = 0; is_wanted && r >= 0 && fd < STREAM_COUNT; fd++)
        r = needs_pipe(fd) ? open_pipe(streams, fd) : 0;
    return r < 0 ? r : 0;
}

void streams_adopt(const struct streams *streams)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        if (streams->far_ends[fd] >= 0)
            dup2(streams->far_ends[fd], fd);
    }
}

/* The input's far end stays, to tell how much is unread. */
void streams_begin(struct streams *streams)
{
    close_fd(&streams->far_ends[STDOUT_FILENO]);
    close_fd(&streams->far_ends[STDERR_FILENO]);
    signal(SIGXFSZ, SIG_IGN);
}

void streams_prepare(const struct streams *streams, struct pollfd *slots)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        slots[fd] =
            (struct pollfd){streams->near_ends[fd], fd == STDIN_FILENO ? POLLOUT : POLLIN, 0};
}

static void give_up(struct streams *streams, int fd, int error)
{
    log_with_cause(error, "cannot pass on the command's standard %s", NAMES[fd]);
    close_fd(&streams->near_ends[fd]);
    streams->has_failed = true;
}

/* A write of this size is whole or nothing. */
static void feed(struct streams *streams)
{
    char bytes[PIPE_BUF];
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);

    if (count < 0 && errno != EBADF)
        give_up(streams, STDIN_FILENO, negative_errno());
    else if (count <= 0)
        close_fd(&streams->near_ends[STDIN_FILENO]);
    else if (write(streams->near_ends[STDIN_FILENO], bytes, (size_t)count) < 0)
        lseek(STDIN_FILENO, -count, SEEK_CUR);
}

/* Returns how much it has passed on. After a failure the command's next write fails too. */
static ssize_t drain(struct streams *streams, int fd)
{
    static char bytes[CHUNK];
    ssize_t count = read(streams->near_ends[fd], bytes, sizeof bytes);
    int r = count > 0 ? write_all(fd, bytes, (size_t)count) : 0;

    if (r < 0)
        give_up(streams, fd, r);
    else if (count == 0)
        close_fd(&streams->near_ends[fd]);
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

/* Only what is there now: a process that the command has left behind may write without end. */
void streams_end(struct streams *streams)
{
    if (streams->far_ends[STDIN_FILENO] >= 0)
        lseek(STDIN_FILENO, -count_unread(streams->far_ends[STDIN_FILENO]), SEEK_CUR);
    for (int fd = STDOUT_FILENO; fd < STREAM_COUNT; fd++) {
        ssize_t left = count_unread(streams->near_ends[fd]);
        for (ssize_t count; left > 0 && (count = drain(streams, fd)) > 0;)
            left -= count;
    }
}
