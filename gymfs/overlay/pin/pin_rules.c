/* Which paths a pin leaves live: those that the .gitignore files ignored when it was made. */
#include "lib/alloc.h"
#include "lib/path.h"
#include "overlay/pin/pin_internal.h"

static int read_rules(void *context, const char *path, struct buf *out)
{
    const struct pin_repository *repository = context;
    AUTO_FREE char *in_project = path_join(repository->top, path);

    return pin_read_first(repository->overlay, in_project, out);
}

/* A submodule comes after the repository that holds it. */
static struct pin_repository *repository_around(const struct pin *pin, const char *path)
{
    struct pin_repository *around = NULL;

    VEC_EACH (struct pin_repository *, repository, &pin->repositories) {
        const char *inside = path_beneath(path, repository->top);
        if (inside && *inside)
            around = repository;
    }
    return around;
}

bool pin_rules_ignore(struct pin *pin, const char *path, bool is_dir)
{
    struct pin_repository *repository = repository_around(pin, path);

    if (!repository)
        return false;
    if (!repository->found.prefix) {
        const char *project = pin->overlay->session->project;
        repository->dir = path_normalize(project, repository->top);
        repository_discover(repository->dir, &repository->found);
        ignore_start(&repository->ignore, read_rules, repository, &repository->found);
    }
    return ignore_match(&repository->ignore, path_relative(path, repository->top), is_dir) > 0;
}

bool pin_ignores(struct overlay *overlay, const char *path, bool is_dir)
{
    return pin_rules_ignore(overlay->pin, path, is_dir);
}
