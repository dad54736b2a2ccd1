#include "run/sandbox/mirror_tree.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/stat_data.h"

#include <fcntl.h>
#include <string.h>

#define PARTIAL ".gym-partial-copy"

struct mirror {
    int from;
    int to;
    const struct strvec *spared;
    struct strvec dirs; /* that are yet to be done */
    bool only_newer;
    bool has_changed;
};

/* One name, in a directory on each side. A mode of 0 means that a side lacks it. */
struct filepair {
    int from_dir;
    int to_dir;
    const char *name;
    struct stat from;
    struct stat to;
};

static bool leads_to_spared(const struct mirror *mirror, const char *dir)
{
    VEC_EACH (const char *, path, mirror->spared) {
        if (path_is_within(path, dir))
            return true;
    }
    return false;
}

static int look(int dir_fd, const char *name, struct stat *st)
{
    int r = dir_fd < 0 ? -ENOENT : checked(fstatat(dir_fd, name, st, AT_SYMLINK_NOFOLLOW));

    if (r == -ENOENT ||
        (r == 0 && !S_ISREG(st->st_mode) && !S_ISDIR(st->st_mode) && !S_ISLNK(st->st_mode)))
        st->st_mode = 0;
    return r == -ENOENT ? 0 : r;
}

static int open_to_owner(struct filepair *pair)
{
    mode_t now = pair->from.st_mode & ALLPERMS;
    mode_t wanted = (now & ACCESSPERMS) | (S_ISDIR(pair->from.st_mode) ? 0700 : 0600);

    if (now == wanted || S_ISLNK(pair->from.st_mode))
        return 0;
    pair->from.st_mode = (pair->from.st_mode & S_IFMT) | wanted;
    return checked(fchmodat(pair->from_dir, pair->name, wanted, 0));
}

static bool is_same_file(const struct filepair *pair)
{
    const struct stat *a = &pair->from;
    const struct stat *b = &pair->to;

    return a->st_mode == b->st_mode && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* Times can be the same for other bytes: an archive gives many files one. */
static int is_up_to_date(const struct filepair *pair)
{
    if (!pair->to.st_mode || !is_same_file(pair))
        return 0;
    if (is_same_inode(&pair->from, &pair->to))
        return 1;
    AUTO_CLOSE int from = open_regular(pair->from_dir, pair->name);
    AUTO_CLOSE int to = open_regular(pair->to_dir, pair->name);
    return from >= 0 && to >= 0 ? same_contents(from, to) : 0;
}

static int copy_bytes(const struct filepair *pair)
{
    AUTO_CLOSE int from = open_regular(pair->from_dir, pair->name);
    AUTO_CLOSE int to =
        from < 0 ? from : open_beneath(pair->to_dir, PARTIAL, O_WRONLY | O_CREAT | O_EXCL, 0600);
    int r = to < 0 ? to : copy_contents(from, to, pair->from.st_size);

    return r < 0 ? r : checked(fchmod(to, pair->from.st_mode & ALLPERMS));
}

static int copy_link(const struct filepair *pair)
{
    AUTO_FREE char *target = NULL;
    int r = read_link(pair->from_dir, pair->name, &target);

    return r < 0 ? r : checked(symlinkat(target, pair->to_dir, PARTIAL));
}

static int make_twin(const struct filepair *pair)
{
    const struct timespec times[] = {pair->from.st_atim, pair->from.st_mtim};

    unlinkat(pair->to_dir, PARTIAL, 0);
    if (linkat(pair->from_dir, pair->name, pair->to_dir, PARTIAL, 0) == 0)
        return 0;
    int r = S_ISLNK(pair->from.st_mode) ? copy_link(pair) : copy_bytes(pair);
    return r < 0 ? r : checked(utimensat(pair->to_dir, PARTIAL, times, AT_SYMLINK_NOFOLLOW));
}

static int mirror_file(struct mirror *mirror, const struct filepair *pair)
{
    int r = is_up_to_date(pair);

    if (r != 0)
        return r < 0 ? r : 0;
    mirror->has_changed = true;
    r = make_twin(pair);
    if (r == 0 && S_ISDIR(pair->to.st_mode))
        r = remove_tree(pair->to_dir, pair->name);
    if (r == 0)
        r = checked(renameat(pair->to_dir, PARTIAL, pair->to_dir, pair->name));
    unlinkat(pair->to_dir, PARTIAL, 0);
    return r;
}

static int mirror_dir(struct mirror *mirror, const struct filepair *pair, const char *path)
{
    vec_push(&mirror->dirs, xstrdup(path));
    if (S_ISDIR(pair->to.st_mode))
        return 0;
    mirror->has_changed |= pair->to.st_mode || !leads_to_spared(mirror, path);
    unlinkat(pair->to_dir, pair->name, 0);
    return checked(mkdirat(pair->to_dir, pair->name, pair->from.st_mode & ALLPERMS));
}

static int mirror_absence(struct mirror *mirror, const struct filepair *pair, const char *path)
{
    if (S_ISDIR(pair->to.st_mode) && leads_to_spared(mirror, path)) {
        vec_push(&mirror->dirs, xstrdup(path));
        return 0;
    }
    mirror->has_changed |= pair->to.st_mode != 0;
    return pair->to.st_mode ? remove_tree(pair->to_dir, pair->name) : 0;
}

static bool is_outdated(const struct filepair *pair)
{
    if (!pair->from.st_mode || !pair->to.st_mode)
        return !pair->from.st_mode;
    return !(S_ISDIR(pair->from.st_mode) && S_ISDIR(pair->to.st_mode)) &&
           is_later(pair->to.st_mtim, pair->from.st_mtim);
}

static int mirror_entry(struct mirror *mirror, struct filepair *pair, const char *path)
{
    int r = look(pair->from_dir, pair->name, &pair->from);

    if (r == 0)
        r = look(pair->to_dir, pair->name, &pair->to);
    if (r < 0 || (mirror->only_newer && is_outdated(pair)))
        return r;
    if (!pair->from.st_mode)
        return mirror_absence(mirror, pair, path);
    r = open_to_owner(pair);
    if (r < 0)
        return r;
    return S_ISDIR(pair->from.st_mode) ? mirror_dir(mirror, pair, path) : mirror_file(mirror, pair);
}

static int mirror_entries(struct mirror *mirror, const char *dir)
{
    AUTO_CLOSE int from = open_beneath(mirror->from, dir, O_PATH | O_DIRECTORY, 0);
    AUTO_CLOSE int to = open_beneath(mirror->to, dir, O_PATH | O_DIRECTORY, 0);
    AUTO_OWNED struct strvec names = {0};
    int r = to < 0 ? to : list_dir(to, "", &names);

    if (r == 0 && from != -ENOENT)
        r = from < 0 ? from : list_dir(from, "", &names);
    strvec_sort_unique(&names);
    for (size_t i = 0; r == 0 && i < names.count; i++) {
        AUTO_FREE char *path = path_join(dir, names.items[i]);
        struct filepair pair = {.from_dir = from, .to_dir = to, .name = names.items[i]};
        if (!strvec_has(mirror->spared, path))
            r = mirror_entry(mirror, &pair, path);
    }
    return r;
}

static int mirror_all(struct mirror mirror)
{
    int r = 0;

    vec_push(&mirror.dirs, xstrdup(""));
    while (r == 0 && mirror.dirs.count > 0) {
        AUTO_FREE char *dir = vec_pop(&mirror.dirs);
        r = mirror_entries(&mirror, dir);
    }
    vec_free_items(&mirror.dirs);
    return r < 0 ? r : mirror.has_changed;
}

int mirror_tree(int from, int to, const struct strvec *spared)
{
    return mirror_all((struct mirror){.from = from, .to = to, .spared = spared});
}

int mirror_newer(int from, int to, const struct strvec *spared)
{
    return mirror_all(
        (struct mirror){.from = from, .to = to, .spared = spared, .only_newer = true});
}
