#include "overlay/git_dir.h"

#include <fcntl.h>
#include <string.h>

/* In doubt it does, since a git directory's credentials are hidden. */
static bool holds(int dir_fd, const char *name)
{
    unsigned mark = mishap_mark();

    return checked(faccessat(dir_fd, name, F_OK, AT_SYMLINK_NOFOLLOW)) == 0 || mishap_since(mark);
}

bool project_is_git_dir(int project_fd)
{
    return holds(project_fd, "HEAD") && holds(project_fd, "objects") && holds(project_fd, "refs");
}

static bool is_beneath(const struct source *source, const char *name)
{
    while ((source = source->parent)) {
        if (strcmp(source->name, name) == 0)
            return true;
    }
    return false;
}

bool source_is_in_git(const struct layer *layer, const struct source *source)
{
    return (layer->is_git_dir && source->parent) || is_beneath(source, ".git");
}

bool source_is_git_dir(struct layer *layer, struct source *dir)
{
    if (!source_is_in_git(layer, dir))
        return dir->parent ? strcmp(dir->name, ".git") == 0 : layer->is_git_dir;
    if (!is_beneath(dir, "modules") && !is_beneath(dir, "worktrees"))
        return false;
    int fd = source_dir_fd(layer, dir);
    return fd >= 0 && holds(fd, "HEAD") && (holds(fd, "config") || holds(fd, "commondir"));
}
