#include "sandbox/input.h"

#include "base/file.h"
#include "sandbox/tree.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

static void copy_position(int from, int to)
{
    lseek(to, lseek(from, 0, SEEK_CUR), SEEK_SET);
}

/* By name: the descriptor's own mount is in the host's namespace, and cannot be copied. */
static int reopen_read_only(int fd, const struct stat *expected)
{
    AUTO_FREE char *path = realpath(fd_path(fd).text, NULL);
    AUTO_CLOSE int tree = path ? tree_copy(AT_FDCWD, path, MOUNT_ATTR_RDONLY) : -1;
    struct stat st;

    if (tree < 0 || fstat(tree, &st) < 0 || st.st_dev != expected->st_dev ||
        st.st_ino != expected->st_ino)
        return -1;
    return open(fd_path(tree).text, O_RDONLY | O_CLOEXEC);
}

int input_protect(void)
{
    struct stat st;

    if (fstat(STDIN_FILENO, &st) < 0 || !S_ISREG(st.st_mode) ||
        (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return -1;
    AUTO_CLOSE int twin = reopen_read_only(STDIN_FILENO, &st);
    if (twin < 0)
        return -1;
    int original = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    copy_position(STDIN_FILENO, twin);
    dup2(twin, STDIN_FILENO);
    return original;
}

void input_catch_up(int original)
{
    if (original >= 0)
        copy_position(STDIN_FILENO, original);
}
