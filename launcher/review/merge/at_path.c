#include "review/merge/at_path.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct at_path at_path_open(int project_fd, const char *path)
{
    AUTO_FREE char *dir = path_dirname(path);

    if (!*dir)
        return (struct at_path){project_fd, path, false};
    int fd = open_beneath(project_fd, dir, O_PATH | O_DIRECTORY, 0);
    return (struct at_path){fd, path_basename(path), true};
}

/* Opens `path`, with the descriptor of `other` if both are in one directory, as most are. */
static struct at_path open_beside(int project_fd, const char *path, const char *other_path,
                                  const struct at_path *other)
{
    const char *name = path_basename(path);
    size_t length = (size_t)(name - path);

    if (other->name - other_path == name - path && strncmp(path, other_path, length) == 0)
        return (struct at_path){other->dir_fd, name, false};
    return at_path_open(project_fd, path);
}

void at_path_close(struct at_path *at)
{
    if (at->owns_fd)
        close_fd(&at->dir_fd);
}

static int rename_at(const struct at_path *from, const struct at_path *to, unsigned flags)
{
    if (from->dir_fd < 0 || to->dir_fd < 0)
        return from->dir_fd < 0 ? from->dir_fd : to->dir_fd;
    return checked(renameat2(from->dir_fd, from->name, to->dir_fd, to->name, flags));
}

int at_path_move(int project_fd, const char *from, const char *to)
{
    AUTO_AT_PATH struct at_path source = at_path_open(project_fd, from);
    AUTO_AT_PATH struct at_path target = open_beside(project_fd, to, from, &source);
    struct stat st;
    int r = rename_at(&source, &target, RENAME_NOREPLACE);

    /* NFS and some other file systems take no flags. */
    if (r != -EINVAL)
        return r;
    if (fstatat(target.dir_fd, target.name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        return -EEXIST;
    return rename_at(&source, &target, 0);
}

static char *third_name(const char *temp_path)
{
    return xasprintf("%s~", temp_path);
}

static int swap_in_three_moves(int project_fd, const char *a, const char *b)
{
    AUTO_FREE char *third = third_name(a);
    int r = at_path_move(project_fd, b, third);

    if (r < 0)
        return r;
    r = at_path_move(project_fd, a, b);
    if (r == 0) {
        r = at_path_move(project_fd, third, a);
        if (r < 0)
            at_path_move(project_fd, b, a);
    }
    if (r < 0)
        at_path_move(project_fd, third, b);
    return r;
}

int at_path_swap(int project_fd, const char *a, const char *b)
{
    AUTO_AT_PATH struct at_path first = at_path_open(project_fd, a);
    AUTO_AT_PATH struct at_path second = open_beside(project_fd, b, a, &first);
    int r = rename_at(&first, &second, RENAME_EXCHANGE);

    return r == -EINVAL ? swap_in_three_moves(project_fd, a, b) : r;
}

int at_path_finish_swap(int project_fd, const char *a, const char *b)
{
    AUTO_FREE char *third = third_name(a);
    int r = at_path_move(project_fd, third, b);

    if (r == -EEXIST)
        r = at_path_move(project_fd, third, a);
    return is_absence(r) ? 0 : r;
}

int at_path_remove(int project_fd, const char *path)
{
    AUTO_AT_PATH struct at_path at = at_path_open(project_fd, path);
    int r = at.dir_fd < 0 ? at.dir_fd : checked(unlinkat(at.dir_fd, at.name, 0));

    return r == -EISDIR ? checked(unlinkat(at.dir_fd, at.name, AT_REMOVEDIR)) : r;
}
