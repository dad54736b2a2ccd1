#include "run/sandbox/stdin_ro.h"

#include "lib/file.h"
#include "run/sandbox/detached_mount.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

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
    AUTO_CLOSE int twin = open(place, O_RDONLY | O_CLOEXEC);
    struct stat st;

    if (twin < 0 || fstat(twin, &st) < 0 || !is_input(&st))
        return -1;
    int original = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    copy_position(STDIN_FILENO, twin);
    dup2(twin, STDIN_FILENO);
    return original;
}

/* By name: the descriptor's own mount is in the host's namespace, and cannot be copied. */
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
