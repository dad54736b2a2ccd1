#include "lib/lock.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "lib/signals.h"

#include <string.h>
#include <sys/file.h>

enum {
    RETRY_MS = 5,
    UNINTERRUPTED_MS = 1000,
    MAX_LOCKS_SIZE = 16 << 20,
    MAX_COMMAND_LENGTH = 80,
};

int lock_try(int fd)
{
    return checked(flock(fd, LOCK_EX | LOCK_NB));
}

/*
 * A line of /proc/locks is "N: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE ...". Only the inode is
 * compared, because btrfs shows another device there than in stat().
 */
static long find_holder(int fd)
{
    AUTO_BUF struct buf locks = {0};
    struct stat st;

    if (fstat(fd, &st) < 0 || read_path("/proc/locks", MAX_LOCKS_SIZE, &locks) < 0)
        return 0;
    AUTO_FREE char *inode = xasprintf(":%ju ", (uintmax_t)st.st_ino);
    for (char *rest = locks.data, *line; (line = strsep(&rest, "\n"));) {
        const char *mode = strstr(line, " WRITE ");
        if (mode && strstr(line, ": FLOCK ") && strstr(mode, inode))
            return strtol(mode + strlen(" WRITE "), NULL, 10);
    }
    return 0;
}

bool holder_is_suspended(long pid)
{
    AUTO_BUF struct buf status = {0};

    return process_read((pid_t)pid, "status", &status) && strstr(status.data, "\nState:\tT");
}

static char *describe_holder(int fd)
{
    AUTO_BUF struct buf words = {0};
    long pid = find_holder(fd);

    if (!process_read((pid_t)pid, "cmdline", &words))
        return xstrdup("");
    for (size_t i = 0; i + 1 < words.length; i++) {
        if (words.data[i] == '\0' || words.data[i] == '\n')
            words.data[i] = ' ';
    }
    bool is_suspended = holder_is_suspended(pid);
    return xasprintf(": process %ld (%.*s)%s", pid,
                     (int)utf8_prefix(words.data, MAX_COMMAND_LENGTH), words.data,
                     is_suspended ? ", which is suspended; resume it, or end it" : "");
}

int lock_await(int fd, int quiet_ms, const char *what)
{
    int64_t start = monotonic_ms();
    bool has_logged = false;
    int r;

    while ((r = lock_try(fd)) == -EWOULDBLOCK) {
        int64_t waited = monotonic_ms() - start;
        if (waited >= quiet_ms && !has_logged) {
            AUTO_FREE char *holder = describe_holder(fd);
            log_error("waiting for another gym command %s%s", what, holder);
            has_logged = true;
        }
        if (waited >= UNINTERRUPTED_MS && signals_waiting())
            return -EINTR;
        usleep(RETRY_MS * 1000);
    }
    return r;
}
