#include "review/merge/at_path.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct spot spot_open(int project_fd, const char *path)
{
    AUTO_FREE char *dir = path_parent(path);

    if (!*dir)
        return (struct spot){project_fd, path, false};
    int fd = open_beneath(project_fd, dir, O_PATH | O_DIRECTORY, 0);
    return (struct spot){fd, path_name(path), true};
}

/* Most renames stay in one directory. `other` is the spot of `other_path`. */
static struct spot open_beside(int project_fd, const char *path, const char *other_path,
                               const struct spot *other)
{
    const char *name = path_name(path);
    size_t length = (size_t)(name - path);

    if (other->name - other_path == name - path && strncmp(path, other_path, length) == 0)
        return (struct spot){other->dir_fd, name, false};
    return spot_open(project_fd, path);
}

void spot_close(struct spot *spot)
{
    if (spot->owns_fd)
        close_fd(&spot->dir_fd);
}

static int rename_spots(const struct spot *from, const struct spot *to, unsigned flags)
{
    if (from->dir_fd < 0 || to->dir_fd < 0)
        return from->dir_fd < 0 ? from->dir_fd : to->dir_fd;
    return checked(renameat2(from->dir_fd, from->name, to->dir_fd, to->name, flags));
}

int spot_move(int project_fd, const char *from, const char *to)
{
    AUTO_SPOT struct spot source = spot_open(project_fd, from);
    AUTO_SPOT struct spot target = open_beside(project_fd, to, from, &source);
    struct stat st;
    int r = rename_spots(&source, &target, RENAME_NOREPLACE);

    /* NFS and some others know no flags. */
    if (r != -EINVAL)
        return r;
    if (fstatat(target.dir_fd, target.name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        return -EEXIST;
    return rename_spots(&source, &target, 0);
}

static char *parking_for(const char *spare)
{
    return xasprintf("%s~", spare);
}

static int swap_in_three_moves(int project_fd, const char *a, const char *b)
{
    AUTO_FREE char *parked = parking_for(a);
    int r = spot_move(project_fd, b, parked);

    if (r < 0)
        return r;
    r = spot_move(project_fd, a, b);
    if (r == 0) {
        r = spot_move(project_fd, parked, a);
        if (r < 0)
            spot_move(project_fd, b, a);
    }
    if (r < 0)
        spot_move(project_fd, parked, b);
    return r;
}

int spot_swap(int project_fd, const char *a, const char *b)
{
    AUTO_SPOT struct spot first = spot_open(project_fd, a);
    AUTO_SPOT struct spot second = open_beside(project_fd, b, a, &first);
    int r = rename_spots(&first, &second, RENAME_EXCHANGE);

    return r == -EINVAL ? swap_in_three_moves(project_fd, a, b) : r;
}

int spot_mend_swap(int project_fd, const char *a, const char *b)
{
    AUTO_FREE char *parked = parking_for(a);
    int r = spot_move(project_fd, parked, b);

    if (r == -EEXIST)
        r = spot_move(project_fd, parked, a);
    return is_absence(r) ? 0 : r;
}

int spot_remove(int project_fd, const char *path)
{
    AUTO_SPOT struct spot spot = spot_open(project_fd, path);
    int r = spot.dir_fd < 0 ? spot.dir_fd : checked(unlinkat(spot.dir_fd, spot.name, 0));

    return r == -EISDIR ? checked(unlinkat(spot.dir_fd, spot.name, AT_REMOVEDIR)) : r;
}
