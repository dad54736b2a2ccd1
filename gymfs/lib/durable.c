#include "lib/durable.h"

#include "lib/file.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Stands in for fsync() of an entry whose mode does not let us open it. */
static int sync_file_system(int dir_fd)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, "", O_RDONLY, 0);

    return fd < 0 ? fd : checked(syncfs(fd));
}

int sync_path(int dir_fd, const char *path)
{
    AUTO_CLOSE int found = open_beneath(dir_fd, path, O_PATH | O_NOFOLLOW, 0);
    struct stat st;

    if (found == -ENOENT || found == -ENOTDIR || found == -ELOOP)
        return 0;
    if (found < 0)
        return found;
    if (fstat(found, &st) < 0)
        return negative_errno();
    if (!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode))
        return 0;
    AUTO_CLOSE int fd = checked(open(fd_path(found).text, O_RDONLY | O_CLOEXEC));
    if (fd == -EACCES)
        return sync_file_system(dir_fd);
    return fd < 0 ? fd : checked(fsync(fd));
}

int sync_dir_and_parents(int dir_fd)
{
    AUTO_CLOSE int at = open_beneath(dir_fd, "", O_RDONLY, 0);
    struct stat below = {0};
    struct stat st;

    for (; at >= 0; below = st) {
        if (fstat(at, &st) < 0)
            return negative_errno();
        if (below.st_mode && (st.st_dev != below.st_dev || st.st_ino == below.st_ino))
            return 0;
        int r = checked(fsync(at));
        if (r < 0 || st.st_uid != geteuid())
            return r;
        int above = checked(openat(at, "..", O_RDONLY | O_CLOEXEC));
        close_fd(&at);
        at = above;
    }
    return at == -EACCES ? 0 : at;
}
