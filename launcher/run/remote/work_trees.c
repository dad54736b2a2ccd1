#include "run/remote/work_trees.h"

#include "git/ignore.h"
#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"

#include <fcntl.h>

enum {
    MAX_RULES_SIZE = 4 << 20
};

struct work_tree {
    char *path; /* in the project */
    char *dir;
    bool has_git;
    struct repository repository;
    struct ignore ignore;
    struct tracked_files *tracked;
};

static bool has_git(const char *project, const char *path)
{
    AUTO_FREE char *git = xasprintf("%s/%s/.git", project, path);

    return access(git, F_OK) == 0;
}

static int read_rules(void *tree, const char *path, struct buf *out)
{
    AUTO_CLOSE int fd = checked(open(((struct work_tree *)tree)->dir, O_PATH | O_CLOEXEC));

    return fd < 0 ? fd : read_file(fd, path, MAX_RULES_SIZE, out);
}

static struct work_tree *get_tree(struct work_trees *trees, const char *path)
{
    struct work_tree *tree = vec_scan_by(&trees->known, path, path);

    if (!tree) {
        tree = NEW(struct work_tree, .path = xstrdup(path),
                   .dir = *path ? path_join(trees->project, path) : xstrdup(trees->project),
                   .has_git = has_git(trees->project, path));
        repository_discover(tree->dir, &tree->repository);
        tree->tracked = tracked_new(tree->dir);
        vec_push(&trees->known, tree);
    }
    if (tree->ignore.levels.count == 0)
        ignore_start(&tree->ignore, read_rules, tree, &tree->repository);
    return tree;
}

static void find_around(struct work_trees *trees, const char *path)
{
    AUTO_FREE char *dir = path_dirname(path);

    if (trees->last_dir && strcmp(trees->last_dir, dir) == 0)
        return;
    free(trees->last_dir);
    trees->last_dir = xstrdup(dir);
    vec_clear(&trees->around);
    do {
        if (!*dir || has_git(trees->project, dir))
            vec_push(&trees->around, get_tree(trees, dir));
    } while (path_pop(dir));
}

void work_trees_refresh(struct work_trees *trees)
{
    free(TAKE_PTR(trees->last_dir));
    for (size_t i = trees->known.count; i-- > 0;) {
        struct work_tree *tree = trees->known.items[i];
        ignore_clear(&tree->ignore);
        if (tree->has_git == has_git(trees->project, tree->path))
            continue;
        vec_remove(&trees->known, tree);
        tracked_free(tree->tracked);
        repository_clear(&tree->repository);
        free(tree->path);
        free(tree->dir);
        free(tree);
    }
}

bool work_trees_ignore(struct work_trees *trees, const char *path, bool is_dir)
{
    find_around(trees, path);
    VEC_EACH (struct work_tree *, tree, &trees->around) {
        if (ignore_match(&tree->ignore, path_relative(path, tree->path), is_dir) > 0)
            return true;
    }
    return false;
}

bool work_trees_track(struct work_trees *trees, const char *path)
{
    find_around(trees, path);
    VEC_EACH (struct work_tree *, tree, &trees->around) {
        if (tracked_has(tree->tracked, path_relative(path, tree->path)))
            return true;
    }
    return false;
}
