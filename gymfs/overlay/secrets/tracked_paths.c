#include "overlay/secrets/secrets_internal.h"

#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "session/session.h"

#include <string.h>

static struct tracked_files *index_of(struct tracked_paths *indexes, const char *dir)
{
    VEC_EACH (struct tracked_files *, known, &indexes->all) {
        if (strcmp(known->dir, dir) == 0)
            return known;
    }
    struct tracked_files *tracked = tracked_new(dir);
    vec_push(&indexes->all, tracked);
    return tracked;
}

static struct tracked_files *index_around(struct tracked_paths *indexes, struct overlay *overlay,
                                          struct lower *top)
{
    struct lower_status status;

    while (top->parent && lower_stat_unfiltered(overlay, top, ".git", &status) < 0)
        top = top->parent;
    AUTO_FREE char *prefix = lower_path(top);
    const char *project = overlay->session->project;
    AUTO_FREE char *dir = *prefix ? path_join(project, prefix) : xstrdup(project);
    return index_of(indexes, dir);
}

static const char *path_in(const struct overlay *overlay, const struct tracked_files *index,
                           const char *path)
{
    return path_relative(path, path_relative(index->dir, overlay->session->project));
}

const char *tracked_paths_work_tree(struct tracked_paths *indexes, struct overlay *overlay,
                                    const struct lower *lower)
{
    return index_around(indexes, overlay, lower->parent)->dir;
}

bool tracked_paths_have(struct tracked_paths *indexes, struct overlay *overlay,
                        const struct lower *lower, const char *path)
{
    struct tracked_files *index = index_around(indexes, overlay, lower->parent);

    return tracked_has(index, path_in(overlay, index, path));
}

bool tracked_paths_have_committed(struct tracked_paths *indexes, struct overlay *overlay,
                                  const struct lower *lower, const char *path)
{
    struct tracked_files *index = index_around(indexes, overlay, lower->parent);
    const char *inside = path_in(overlay, index, path);

    return tracked_has(index, inside) && !tracked_is_new(index, inside);
}

bool tracked_paths_have_in_head(struct tracked_paths *indexes, struct overlay *overlay,
                                const struct lower *lower, const char *path)
{
    AUTO_FREE char *dir = path_dirname(path);

    if (!indexes->last_dir || strcmp(indexes->last_dir, dir) != 0) {
        indexes->last = index_around(indexes, overlay, lower->parent);
        free(indexes->last_dir);
        indexes->last_dir = TAKE_PTR(dir);
    }
    return tracked_in_head(indexes->last, path_in(overlay, indexes->last, path));
}

void tracked_paths_clear(struct tracked_paths *indexes)
{
    VEC_EACH (struct tracked_files *, tracked, &indexes->all)
        tracked_free(tracked);
    vec_clear(&indexes->all);
    free(indexes->last_dir);
}
