#include "review/trash/link_tree.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "review/merge/copy_entry.h"

#include <fcntl.h>

static int hard_link(const struct at_path *from, const struct at_path *to)
{
    return checked(linkat(from->dir_fd, from->name, to->dir_fd, to->name, 0));
}

/* The journal takes two names of one file for one node, so they must stay one. */
static int copy_file(struct tree_linker *linker, const char *path, const struct at_path *from,
                     const struct at_path *to, const struct stat *st)
{
    const char *first = st->st_nlink > 1 ? id_map_find(&linker->copies, st->st_ino) : NULL;

    if (first) {
        AUTO_AT_PATH struct at_path copy = at_path_open(linker->to_fd, first);
        return copy.dir_fd < 0 ? copy.dir_fd : hard_link(&copy, to);
    }
    int r = copy_entry(from, to, false);
    if (r >= 0 && st->st_nlink > 1)
        id_map_add(&linker->copies, st->st_ino, xstrdup(path));
    linker->has_copies = true;
    return r < 0 ? r : 0;
}

/* A sandbox can take its owner's permissions from what it writes outside the view. */
static int make_readable(const struct at_path *at, const struct stat *st)
{
    mode_t needed = S_ISDIR(st->st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;

    if ((st->st_mode & needed) == needed || S_ISLNK(st->st_mode))
        return 0;
    return checked(
        fchmodat(at->dir_fd, at->name, (st->st_mode & ALLPERMS) | needed, AT_SYMLINK_NOFOLLOW));
}

/* Links or copies one entry. A directory is appended to `dirs`, and its entries to `todo`. */
static int link_entry(struct tree_linker *linker, char *path, struct strvec *dirs,
                      struct strvec *todo)
{
    AUTO_AT_PATH struct at_path from = at_path_open(linker->from_fd, path);
    AUTO_AT_PATH struct at_path to = at_path_open(linker->to_fd, path);
    AUTO_OWNED struct strvec names = {0};
    struct stat st;

    if (from.dir_fd < 0 || to.dir_fd < 0)
        return from.dir_fd < 0 ? from.dir_fd : to.dir_fd;
    if (fstatat(from.dir_fd, from.name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return negative_errno();
    linker->bytes += (uint64_t)st.st_blocks * S_BLKSIZE;
    if (!S_ISDIR(st.st_mode) && linker->may_link && hard_link(&from, &to) == 0)
        return 0;
    int r = make_readable(&from, &st);
    if (r < 0)
        return r;
    if (!S_ISDIR(st.st_mode))
        return copy_file(linker, path, &from, &to, &st);
    r = copy_entry(&from, &to, false);
    if (r < 0)
        return r;
    vec_push(dirs, path);
    r = list_dir(linker->from_fd, path, &names);
    VEC_EACH (const char *, name, &names)
        vec_push(todo, path_join(path, name));
    return r;
}

/* Filling the copy of a directory has changed its times. */
static void copy_times(const struct tree_linker *linker, const char *dir)
{
    AUTO_CLOSE int from = open_beneath(linker->from_fd, dir, O_PATH | O_DIRECTORY, 0);
    AUTO_CLOSE int to = open_beneath(linker->to_fd, dir, O_RDONLY | O_DIRECTORY, 0);
    struct stat st;

    if (from >= 0 && to >= 0 && fstat(from, &st) == 0)
        futimens(to, (struct timespec[]){st.st_atim, st.st_mtim});
}

int link_tree(struct tree_linker *linker, const char *path)
{
    AUTO_OWNED struct strvec todo = {0};
    AUTO_VEC struct strvec dirs = {0};

    vec_push(&todo, xstrdup(path));
    VEC_EACH (char *, next, &todo) {
        int r = link_entry(linker, next, &dirs, &todo);
        AUTO_CLOSE int fd =
            r == -ENOENT ? open_beneath(linker->from_fd, next, O_PATH | O_NOFOLLOW, 0) : -1;
        if (r < 0 && fd != -ENOENT)
            return r;
    }
    VEC_EACH (const char *, dir, &dirs)
        copy_times(linker, dir);
    return 0;
}

int link_tree_all(struct tree_linker *linker)
{
    AUTO_OWNED struct strvec names = {0};
    int r = list_dir(linker->from_fd, "", &names);

    for (size_t i = 0; r == 0 && i < names.count; i++)
        r = link_tree(linker, names.items[i]);
    return r;
}

void tree_linker_clear(struct tree_linker *linker)
{
    AUTO_OWNED struct strvec paths = {0};

    id_map_list(&linker->copies, &paths.raw);
    id_map_clear(&linker->copies);
}
