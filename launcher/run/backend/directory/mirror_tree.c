/* Makes one tree of plain files hold what another does. */
#include "run/backend/directory/directory.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/stat_data.h"

#include <fcntl.h>

#define PARTIAL ".gym-partial-copy"

struct mirror {
    int from;
    int to;
    const struct strvec *excluded;
    struct strvec dirs; /* that are yet to be done */
    bool has_changed;
};

/* One name, in a directory on each side. A mode of 0 means that a side lacks it. */
struct mirror_pair {
    int from_dir;
    int to_dir;
    const char *name;
    struct stat from;
    struct stat to;
};

static bool leads_to_excluded(const struct mirror *mirror, const char *dir)
{
    VEC_EACH (const char *, path, mirror->excluded) {
        if (path_is_within(path, dir))
            return true;
    }
    return false;
}

/* A special file counts as missing. */
static int stat_entry(int dir_fd, const char *name, struct stat *st)
{
    int r = dir_fd < 0 ? -ENOENT : checked(fstatat(dir_fd, name, st, AT_SYMLINK_NOFOLLOW));

    if (r < 0 && r != -ENOENT)
        return r;
    if (r == -ENOENT || !(S_ISREG(st->st_mode) || S_ISDIR(st->st_mode) || S_ISLNK(st->st_mode)))
        st->st_mode = 0;
    return 0;
}

static int grant_owner_access(struct mirror_pair *pair)
{
    mode_t now = pair->from.st_mode & ALLPERMS;
    mode_t wanted = (now & ACCESSPERMS) | (S_ISDIR(pair->from.st_mode) ? 0700 : 0600);

    if (now == wanted || S_ISLNK(pair->from.st_mode))
        return 0;
    pair->from.st_mode = (pair->from.st_mode & S_IFMT) | wanted;
    return checked(fchmodat(pair->from_dir, pair->name, wanted, 0));
}

/* The bytes are compared too, because an archive gives many files the same time. */
static int is_up_to_date(const struct mirror_pair *pair)
{
    const struct stat *a = &pair->from;
    const struct stat *b = &pair->to;

    if (a->st_mode != b->st_mode || a->st_size != b->st_size || !same_time(a->st_mtim, b->st_mtim))
        return 0;
    if (is_same_inode(a, b))
        return 1;
    AUTO_CLOSE int from = open_regular(pair->from_dir, pair->name);
    AUTO_CLOSE int to = open_regular(pair->to_dir, pair->name);
    return from >= 0 && to >= 0 ? same_contents(from, to) : 0;
}

static int copy_bytes(const struct mirror_pair *pair)
{
    AUTO_CLOSE int from = open_regular(pair->from_dir, pair->name);

    if (from < 0)
        return from;
    AUTO_CLOSE int to = open_beneath(pair->to_dir, PARTIAL, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (to < 0)
        return to;
    int r = copy_contents(from, to, pair->from.st_size);
    if (r < 0)
        return r;
    return checked(fchmod(to, pair->from.st_mode & ALLPERMS));
}

static int copy_symlink(const struct mirror_pair *pair)
{
    AUTO_FREE char *target = NULL;
    int r = read_link(pair->from_dir, pair->name, &target);

    if (r < 0)
        return r;
    return checked(symlinkat(target, pair->to_dir, PARTIAL));
}

/* Makes the file under the name PARTIAL, and then renames it into place. */
static int replace_entry(const struct mirror_pair *pair)
{
    const struct timespec times[] = {pair->from.st_atim, pair->from.st_mtim};

    unlinkat(pair->to_dir, PARTIAL, 0);
    if (linkat(pair->from_dir, pair->name, pair->to_dir, PARTIAL, 0) < 0) {
        int r = S_ISLNK(pair->from.st_mode) ? copy_symlink(pair) : copy_bytes(pair);
        if (r < 0)
            return r;
        if (utimensat(pair->to_dir, PARTIAL, times, AT_SYMLINK_NOFOLLOW) < 0)
            return negative_errno();
    }
    int r = S_ISDIR(pair->to.st_mode) ? remove_tree(pair->to_dir, pair->name) : 0;
    if (r < 0)
        return r;
    return checked(renameat(pair->to_dir, PARTIAL, pair->to_dir, pair->name));
}

static int mirror_dir(struct mirror *mirror, const struct mirror_pair *pair, const char *path)
{
    vec_push(&mirror->dirs, xstrdup(path));
    if (S_ISDIR(pair->to.st_mode))
        return 0;
    mirror->has_changed |= pair->to.st_mode || !leads_to_excluded(mirror, path);
    unlinkat(pair->to_dir, pair->name, 0);
    return checked(mkdirat(pair->to_dir, pair->name, pair->from.st_mode & ALLPERMS));
}

static int mirror_absence(struct mirror *mirror, const struct mirror_pair *pair, const char *path)
{
    if (S_ISDIR(pair->to.st_mode) && leads_to_excluded(mirror, path)) {
        vec_push(&mirror->dirs, xstrdup(path));
        return 0;
    }
    mirror->has_changed |= pair->to.st_mode != 0;
    return pair->to.st_mode ? remove_tree(pair->to_dir, pair->name) : 0;
}

static int mirror_entry(struct mirror *mirror, struct mirror_pair *pair, const char *path)
{
    int r = stat_entry(pair->from_dir, pair->name, &pair->from);

    if (r < 0)
        return r;
    r = stat_entry(pair->to_dir, pair->name, &pair->to);
    if (r < 0)
        return r;
    if (!pair->from.st_mode)
        return mirror_absence(mirror, pair, path);
    r = grant_owner_access(pair);
    if (r < 0)
        return r;
    if (S_ISDIR(pair->from.st_mode))
        return mirror_dir(mirror, pair, path);

    r = is_up_to_date(pair);
    if (r != 0)
        return r < 0 ? r : 0;
    mirror->has_changed = true;
    r = replace_entry(pair);
    unlinkat(pair->to_dir, PARTIAL, 0);
    return r;
}

static int mirror_entries(struct mirror *mirror, const char *dir)
{
    AUTO_CLOSE int from = open_beneath(mirror->from, dir, O_PATH | O_DIRECTORY, 0);
    AUTO_CLOSE int to = open_beneath(mirror->to, dir, O_PATH | O_DIRECTORY, 0);
    AUTO_OWNED struct strvec names = {0};
    int r = to < 0 ? to : list_dir(to, "", &names);

    if (r < 0)
        return r;
    r = from < 0 ? from : list_dir(from, "", &names);
    if (r < 0 && from != -ENOENT)
        return r;
    strvec_sort_unique(&names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir, name);
        struct mirror_pair pair = {.from_dir = from, .to_dir = to, .name = name};
        r = strvec_has(mirror->excluded, path) ? 0 : mirror_entry(mirror, &pair, path);
        if (r < 0)
            return r;
    }
    return 0;
}

int mirror_tree(int from, int to, const struct strvec *excluded)
{
    struct mirror mirror = {.from = from, .to = to, .excluded = excluded};
    int r = 0;

    vec_push(&mirror.dirs, xstrdup(""));
    while (r == 0 && mirror.dirs.count > 0) {
        AUTO_FREE char *dir = vec_pop(&mirror.dirs);
        r = mirror_entries(&mirror, dir);
    }
    vec_free_items(&mirror.dirs);
    return r < 0 ? r : mirror.has_changed;
}
