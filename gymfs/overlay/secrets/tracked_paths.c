#include "overlay/secrets/tracked_paths.h"

#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "session/session.h"

#include <string.h>

static struct tracked *index_of(struct indexes *indexes, const char *dir)
{
    VEC_EACH (struct tracked *, known, &indexes->all) {
        if (strcmp(known->dir, dir) == 0)
            return known;
    }
    struct tracked *tracked = tracked_new(dir);
    vec_push(&indexes->all, tracked);
    return tracked;
}

static struct tracked *index_around(struct indexes *indexes, struct layer *layer,
                                    struct source *top)
{
    struct sighting seen;

    while (top->parent && source_look_inside(layer, top, ".git", &seen) < 0)
        top = top->parent;
    AUTO_FREE char *prefix = source_path(top);
    const char *project = layer->session->project;
    AUTO_FREE char *dir = *prefix ? path_join(project, prefix) : xstrdup(project);
    return index_of(indexes, dir);
}

static const char *path_in(const struct layer *layer, const struct tracked *index, const char *path)
{
    return path_relative(path, path_relative(index->dir, layer->session->project));
}

const char *indexes_work_tree(struct indexes *indexes, struct layer *layer,
                              const struct source *source)
{
    return index_around(indexes, layer, source->parent)->dir;
}

bool indexes_have(struct indexes *indexes, struct layer *layer, const struct source *source,
                  const char *path)
{
    struct tracked *index = index_around(indexes, layer, source->parent);

    return tracked_has(index, path_in(layer, index, path));
}

bool indexes_have_committed(struct indexes *indexes, struct layer *layer,
                            const struct source *source, const char *path)
{
    struct tracked *index = index_around(indexes, layer, source->parent);
    const char *inside = path_in(layer, index, path);

    return tracked_has(index, inside) && !tracked_is_new(index, inside);
}

bool indexes_have_in_head(struct indexes *indexes, struct layer *layer, const struct source *source,
                          const char *path)
{
    AUTO_FREE char *dir = path_parent(path);

    if (!indexes->last_dir || strcmp(indexes->last_dir, dir) != 0) {
        indexes->last = index_around(indexes, layer, source->parent);
        free(indexes->last_dir);
        indexes->last_dir = TAKE_PTR(dir);
    }
    return tracked_in_head(indexes->last, path_in(layer, indexes->last, path));
}

void indexes_clear(struct indexes *indexes)
{
    VEC_EACH (struct tracked *, tracked, &indexes->all)
        tracked_free(tracked);
    vec_clear(&indexes->all);
    free(indexes->last_dir);
}
