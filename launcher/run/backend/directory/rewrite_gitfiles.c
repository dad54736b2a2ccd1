/* Keeps git in the fake root from following its .git files to the real repository. */
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/backend/directory/directory.h"

#include <fcntl.h>
#include <string.h>

static char *relative_path(const char *dir, const char *destination)
{
    AUTO_FREE char *shared = xstrdup(dir);
    AUTO_BUF struct buf relative = {0};

    while (!path_is_within(destination, shared)) {
        AUTO_FREE char *below = shared;
        shared = path_dirname(below);
        buf_add_string(&relative, "/..");
    }
    buf_add_string(&relative,
                   strcmp(shared, "/") == 0 ? destination : destination + strlen(shared));
    return xstrdup(relative.length > 0 ? relative.data + 1 : ".");
}

/* Makes git's file `name` in `place` hold `prefix` and the relative path to `destination`. */
static int make_relative(const struct sandbox_spec *spec, const char *place, const char *name,
                         const char *prefix, const char *destination)
{
    AUTO_FREE char *dir = fake_root_path(spec, place);
    AUTO_FREE char *spelled = gitfile_read(dir, name, prefix);
    AUTO_FREE char *relative = relative_path(place, destination);

    if (!spelled || strcmp(spelled, relative) == 0)
        return 0;
    AUTO_FREE char *text = xasprintf("%s%s\n", prefix, relative);
    AUTO_CLOSE int dir_fd = checked(open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC));
    int r = dir_fd < 0 ? dir_fd : replace_file(dir_fd, name, text, strlen(text), false);
    if (r < 0)
        return fail_errno(r, "cannot lead the view's %s away from the real repository", name);
    return 0;
}

/* Where a view shows the host's `path`; NULL if none does. */
static char *place_in_view(const struct sandbox_spec *spec, const char *path)
{
    if (path_is_within(path, spec->project))
        return xstrdup(path);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_GIT_VIEW && path_is_within(path, mount->source))
            return path_rebase(path, mount->source, mount->target);
    }
    return NULL;
}

/* The session may have changed the file, or put a symlink to the host above it. */
static bool view_still_has(const char *view_dir, const char *spelled)
{
    AUTO_FREE char *real = realpath(view_dir, NULL);
    AUTO_FREE char *seen = gitfile_read(view_dir, ".git", GITDIR_PREFIX);

    return real && seen && strcmp(real, view_dir) == 0 && strcmp(seen, spelled) == 0;
}

static int redirect_nested(const struct sandbox_spec *spec, const char *dir)
{
    AUTO_FREE char *spelled = gitfile_read(dir, ".git", GITDIR_PREFIX);
    AUTO_FREE char *real = spelled && *spelled == '/' ? realpath(spelled, NULL) : NULL;
    AUTO_FREE char *view_dir = fake_root_path(spec, dir);

    if (!real || !view_still_has(view_dir, spelled))
        return 0;
    AUTO_FREE char *place = place_in_view(spec, real);
    if (place && !spec->read_only)
        return make_relative(spec, dir, ".git", GITDIR_PREFIX, place);
    log_warning("directory mode cannot protect %s: git in %s changes that real repository", real,
                dir);
    return 0;
}

static bool is_dot_git(const char *name, UNUSED bool is_link)
{
    return strcmp(name, ".git") == 0;
}

int rewrite_gitfiles(const struct sandbox_spec *spec)
{
    if (spec->git_dir && !spec->read_only &&
        (make_relative(spec, spec->project, ".git", GITDIR_PREFIX, spec->git_dir) < 0 ||
         make_relative(spec, spec->git_dir, "commondir", "", spec->common_dir) < 0))
        return -EIO;

    /* The project is searched, because a work tree in it can belong to any repository. */
    AUTO_OWNED struct strvec found = {0};
    find_files(spec->project, SIZE_MAX, is_dot_git, &found);
    VEC_EACH (const char *, path, &found) {
        AUTO_FREE char *file = path_join(spec->project, path);
        AUTO_FREE char *dir = path_dirname(file);
        int r = strcmp(dir, spec->project) == 0 ? 0 : redirect_nested(spec, dir);
        if (r < 0)
            return r;
    }
    return 0;
}
