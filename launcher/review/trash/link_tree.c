#include "review/trash/link_tree.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/id_map.h"
#include "lib/path.h"
#include "review/merge/copy_entry.h"

#include <fcntl.h>

static int link_spots(const struct spot *from, const struct spot *to)
{
    return checked(linkat(from->dir_fd, from->name, to->dir_fd, to->name, 0));
}

/* The journal takes two names of one file for one node, so they must stay one. */
static int copy_file(struct carrier *carrier, const char *path, const struct spot *from,
                     const struct spot *to, const struct stat *st)
{
    const char *first = st->st_nlink > 1 ? registry_find(&carrier->linked, st->st_ino) : NULL;

    if (first) {
        AUTO_SPOT struct spot copy = spot_open(carrier->to_fd, first);
        return copy.dir_fd < 0 ? copy.dir_fd : link_spots(&copy, to);
    }
    int r = clone_entry(from, to, false);
    if (r >= 0 && st->st_nlink > 1)
        registry_add(&carrier->linked, st->st_ino, xstrdup(path));
    carrier->has_copies = true;
    return r < 0 ? r : 0;
}

/* A sandbox can close to its owner what it writes outside the view. */
static int open_up(const struct spot *spot, const struct stat *st)
{
    mode_t needed = S_ISDIR(st->st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;

    if ((st->st_mode & needed) == needed || S_ISLNK(st->st_mode))
        return 0;
    return checked(
        fchmodat(spot->dir_fd, spot->name, (st->st_mode & ALLPERMS) | needed, AT_SYMLINK_NOFOLLOW));
}

/* Returns 1 for a directory. */
static int carry_one(struct carrier *carrier, const char *path)
{
    AUTO_SPOT struct spot from = spot_open(carrier->from_fd, path);
    AUTO_SPOT struct spot to = spot_open(carrier->to_fd, path);
    struct stat st;

    if (from.dir_fd < 0 || to.dir_fd < 0)
        return from.dir_fd < 0 ? from.dir_fd : to.dir_fd;
    if (fstatat(from.dir_fd, from.name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return negative_errno();
    carrier->bytes += (uint64_t)st.st_blocks * S_BLKSIZE;
    if (!S_ISDIR(st.st_mode) && carrier->may_link && link_spots(&from, &to) == 0)
        return 0;
    int r = open_up(&from, &st);
    if (r < 0 || !S_ISDIR(st.st_mode))
        return r < 0 ? r : copy_file(carrier, path, &from, &to, &st);
    r = clone_entry(&from, &to, false);
    return r < 0 ? r : 1;
}

static int add_children(const struct carrier *carrier, const char *dir, struct vec *paths)
{
    AUTO_STRINGS struct vec names = {0};
    int r = list_dir(carrier->from_fd, dir, &names);

    VEC_EACH (const char *, name, &names)
        vec_push(paths, path_join(dir, name));
    return r;
}

static bool is_there(int dir_fd, const char *path)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, path, O_PATH | O_NOFOLLOW, 0);

    return fd != -ENOENT;
}

/* Filling it has moved them. */
static void put_back_times(const struct carrier *carrier, const char *dir)
{
    AUTO_CLOSE int from = open_beneath(carrier->from_fd, dir, O_PATH | O_DIRECTORY, 0);
    AUTO_CLOSE int to = open_beneath(carrier->to_fd, dir, O_RDONLY | O_DIRECTORY, 0);
    struct stat st;

    if (from >= 0 && to >= 0 && fstat(from, &st) == 0)
        futimens(to, (struct timespec[]){st.st_atim, st.st_mtim});
}

int carry(struct carrier *carrier, const char *path)
{
    AUTO_STRINGS struct vec paths = {0};
    AUTO_VEC struct vec dirs = {0};

    vec_push(&paths, xstrdup(path));
    VEC_EACH (char *, next, &paths) {
        int r = carry_one(carrier, next);
        if (r > 0) {
            vec_push(&dirs, next);
            r = add_children(carrier, next, &paths);
        }
        if (r < 0 && (r != -ENOENT || is_there(carrier->from_fd, next)))
            return r;
    }
    VEC_EACH (const char *, dir, &dirs)
        put_back_times(carrier, dir);
    return 0;
}

int carry_all(struct carrier *carrier)
{
    AUTO_STRINGS struct vec names = {0};
    int r = list_dir(carrier->from_fd, "", &names);

    for (size_t i = 0; r == 0 && i < names.count; i++)
        r = carry(carrier, names.items[i]);
    return r;
}

void carrier_clear(struct carrier *carrier)
{
    AUTO_STRINGS struct vec paths = {0};

    registry_list(&carrier->linked, &paths);
    registry_clear(&carrier->linked);
}
