#include "review/paths.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/path.h"

#include <string.h>

/* By the letter, because the path may exist in the view alone, or be a symlink that has changed. */
static char *normalize(const char *dir, const char *argument)
{
    AUTO_FREE char *names = xstrdup(argument);
    char *path = xstrdup(*argument == '/' ? "/" : dir);

    for (char *rest = names, *name; (name = strsep(&rest, "/"));) {
        if (strcmp(name, ".") == 0)
            continue;
        AUTO_FREE char *before = path;
        path = strcmp(name, "..") == 0 ? path_parent(before) : path_join(before, name);
    }
    return path;
}

/* NULL if the path lies outside. The project may be spelled through a symlink. */
static char *inside_project(const char *project, const char *path)
{
    if (path_is_within(path, project))
        return xstrdup(path + strlen(project) + (path[strlen(project)] == '/'));

    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *head = xstrndup(path, (size_t)(end - path));
        AUTO_FREE char *resolved = realpath(head, NULL);
        if (resolved && strcmp(resolved, project) == 0)
            return xstrdup(end + (*end == '/'));
    }
    return NULL;
}

static bool matches_a_change(const struct review *review, const char *path)
{
    if (change_find(&review->changes, path))
        return true;
    VEC_EACH (const struct change *, change, &review->changes) {
        if (path_is_within(change->path, path))
            return true;
    }
    return false;
}

int paths_resolve(const struct review *review, const char *dir, const struct vec *arguments,
                  struct vec *paths)
{
    const char *project = review->session->project;

    VEC_EACH (const char *, argument, arguments) {
        AUTO_FREE char *full = normalize(path_is_within(dir, project) ? dir : project, argument);
        char *path = inside_project(project, full);
        if (!path)
            return fail(-EINVAL, "%s is outside the project, %s", argument, project);
        vec_push(paths, path);
        if (!matches_a_change(review, path))
            return fail(-ENOENT, "'%s' matches no change; `gym status` lists them", argument);
    }
    return 0;
}

const char *paths_match(const struct vec *paths, const char *path)
{
    const char *longest = NULL;

    VEC_EACH (const char *, each, paths) {
        if (path_is_within(path, each) && (!longest || strlen(each) > strlen(longest)))
            longest = each;
    }
    return longest;
}
