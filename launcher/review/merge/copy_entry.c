#include "review/merge/copy_entry.h"

#include "lib/file.h"
#include "review/merge/copy_attrs.h"

#include <fcntl.h>
#include <sys/xattr.h>

static int clone_file(const struct at_path *from, const struct at_path *to, const struct stat *st)
{
    AUTO_CLOSE int source = open_regular(from->dir_fd, from->name);

    if (source < 0)
        return source;
    AUTO_CLOSE int fd = open_beneath(to->dir_fd, to->name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    int r = fd < 0 ? fd : copy_contents(source, fd, st->st_size);
    return r < 0 ? r : take_fd(&fd);
}

static int clone_dir(const struct at_path *to)
{
    int r = checked(mkdirat(to->dir_fd, to->name, 0700));
    int fd = r < 0 ? r : open_beneath(to->dir_fd, to->name, O_RDONLY | O_DIRECTORY, 0);

    if (fd >= 0)
        fremovexattr(fd, "system.posix_acl_default"); /* its new parent's */
    return fd;
}

static int clone_special(const struct at_path *from, const struct at_path *to,
                         const struct stat *st)
{
    AUTO_FREE char *target = NULL;

    if (!S_ISLNK(st->st_mode))
        return checked(mknodat(to->dir_fd, to->name, st->st_mode, st->st_rdev));
    int r = read_link(from->dir_fd, from->name, &target);
    return r < 0 ? r : checked(symlinkat(target, to->dir_fd, to->name));
}

static int set_mode_and_times(const struct at_path *to, const struct stat *st)
{
    const struct timespec times[] = {st->st_atim, st->st_mtim};
    mode_t mode = (st->st_mode & ALLPERMS) | (S_ISDIR(st->st_mode) ? S_IRWXU : 0);

    if (!S_ISLNK(st->st_mode) && fchmodat(to->dir_fd, to->name, mode, AT_SYMLINK_NOFOLLOW) < 0)
        return negative_errno();
    return checked(utimensat(to->dir_fd, to->name, times, AT_SYMLINK_NOFOLLOW));
}

int copy_entry(const struct at_path *from, const struct at_path *to, bool durable)
{
    AUTO_CLOSE int source = open_beneath(from->dir_fd, from->name, O_PATH | O_NOFOLLOW, 0);
    AUTO_CLOSE int fd = -1;
    struct stat st;
    int r = source < 0 ? source : checked(fstat(source, &st));

    if (r < 0)
        return r;
    if (S_ISREG(st.st_mode))
        r = fd = clone_file(from, to, &st);
    else if (S_ISDIR(st.st_mode))
        r = fd = clone_dir(to);
    else
        r = clone_special(from, to, &st);
    if (r >= 0)
        r = copy_owner(to, &st);
    if (r >= 0 && fd >= 0)
        r = copy_attrs(source, fd, true);
    if (r >= 0)
        r = set_mode_and_times(to, &st);
    return r >= 0 && fd >= 0 && durable ? checked(fsync(fd)) : r;
}
