#include "review/project.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/path.h"

#include <string.h>
#include <sys/stat.h>

/* .git is a file in a linked work tree or a submodule. A stray, empty .git folder is neither. */
static bool is_work_tree(const char *dir)
{
    AUTO_FREE char *git = path_join(dir, ".git");
    AUTO_FREE char *head = path_join(git, "HEAD");
    struct stat st;

    return stat(git, &st) == 0 && (S_ISREG(st.st_mode) || lstat(head, &st) == 0);
}

char *work_tree_around(const char *dir)
{
    AUTO_FREE char *top = xstrdup(dir);

    while (!is_work_tree(top)) {
        if (strcmp(top, "/") == 0)
            return NULL;
        AUTO_FREE char *below = top;
        top = path_parent(below);
    }
    return TAKE_PTR(top);
}

int project_find(const char *dir, bool only_dir, char **project)
{
    AUTO_FREE char *resolved = realpath(dir, NULL);
    struct stat st;

    if (!resolved || stat(resolved, &st) < 0)
        return fail_errno(negative_errno(), "cannot use the directory %s", dir);
    if (!S_ISDIR(st.st_mode))
        return fail(-ENOTDIR, "%s is not a directory", dir);

    char *top = only_dir ? NULL : work_tree_around(resolved);
    *project = top ? top : TAKE_PTR(resolved);
    return 0;
}
