#include "review/changes/find_project.h"

#include "git/repository.h"
#include "lib/log.h"

#include <sys/stat.h>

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
