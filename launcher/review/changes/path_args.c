#include "review/changes/path_args.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"

#include <string.h>

/* NULL if the path lies outside. The project may be spelled through a symlink. */
static char *inside_project(const char *project, const char *path)
{
    if (path_is_within(path, project))
        return xstrdup(path_relative(path, project));

    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *head = xstrndup(path, (size_t)(end - path));
        AUTO_FREE char *resolved = realpath(head, NULL);
        if (!resolved)
            io_error_note(-errno);
        else if (strcmp(resolved, project) == 0)
            return xstrdup(end + (*end == '/'));
    }
    return NULL;
}

static int refuse_unmatched(const struct session *session, const char *argument)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_FREE char *flag = session_flag(session);

    sessions_list(&dirs);
    VEC_EACH (const char *, dir, &dirs) {
        if (strcmp(path_basename(dir), argument) == 0)
            return fail(-ENOENT,
                        "'%s' matches no change; for the session of that name, write -n %s",
                        argument, argument);
    }
    return fail(-ENOENT, "'%s' matches no change; `gym status %s` lists them", argument, flag);
}

int path_args_resolve(const struct review *review, const char *dir, const struct strvec *arguments,
                      struct strvec *paths)
{
    const char *project = review->session->project;

    VEC_EACH (const char *, argument, arguments) {
        /* The path may exist in the view alone, or be a symlink that has changed. */
        AUTO_FREE char *full =
            path_normalize(path_is_within(dir, project) ? dir : project, argument);
        char *path = inside_project(project, full);
        if (!path)
            return fail(-EINVAL, "%s is outside the project, %s", argument, project);
        vec_push(paths, path);
        if (!change_any_within(&review->changes, path) && !change_any_within(&review->stale, path))
            return refuse_unmatched(review->session, argument);
    }
    strvec_sort(paths);
    return 0;
}

static int compare_path(const void *path, const void *item)
{
    return strcmp(path, *(char *const *)item);
}

const char *path_args_match(const struct strvec *paths, const char *path)
{
    if (paths->count == 0)
        return NULL;

    AUTO_FREE char *above = xstrdup(path);
    for (;;) {
        const char *found = vec_search(paths, above, compare_path);
        if (found || !*above)
            return found;
        *(strrchr(above, '/') ?: above) = '\0';
    }
}
