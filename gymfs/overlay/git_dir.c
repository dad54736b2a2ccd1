#include "overlay/git_dir.h"

#include <fcntl.h>
#include <string.h>

/* In doubt it does, since a git directory's credentials are hidden. */
static bool holds(int dir_fd, const char *name)
{
    unsigned mark = io_error_seq();

    return checked(faccessat(dir_fd, name, F_OK, AT_SYMLINK_NOFOLLOW)) == 0 || io_error_since(mark);
}

bool project_is_git_dir(int project_fd)
{
    return holds(project_fd, "HEAD") && holds(project_fd, "objects") && holds(project_fd, "refs");
}

static bool is_beneath(const struct lower *lower, const char *name)
{
    while ((lower = lower->parent)) {
        if (strcmp(lower->name, name) == 0)
            return true;
    }
    return false;
}

bool lower_is_in_git(const struct overlay *overlay, const struct lower *lower)
{
    return (overlay->is_git_dir && lower->parent) || is_beneath(lower, ".git");
}

bool lower_is_git_dir(struct overlay *overlay, struct lower *dir)
{
    if (!lower_is_in_git(overlay, dir))
        return dir->parent ? strcmp(dir->name, ".git") == 0 : overlay->is_git_dir;
    if (!is_beneath(dir, "modules") && !is_beneath(dir, "worktrees"))
        return false;
    int fd = lower_dir_fd(overlay, dir);
    return fd >= 0 && holds(fd, "HEAD") && (holds(fd, "config") || holds(fd, "commondir"));
}
