/* The paths at which two views of one project may differ: two checkpoints, or two sessions. */
#include "lib/alloc.h"
#include "overlay/changeset.h"
#include "overlay/overlay_internal.h"
#include "overlay/pin/pin.h"

#include <string.h>

/* Whether the view shows the project's own file there. */
static bool is_as_project(const struct touched_path *touched)
{
    return !touched ||
           (touched->data_in_lower && !touched->from && touched->now.st_mode == touched->base.mode);
}

static struct written_version version_of(const struct touched_path *touched)
{
    bool has_version = touched->node && node_attrs(touched->node).overrides & HAS_VERSION;

    return has_version ? touched->node->attrs->version : (struct written_version){0};
}

/* Spares reading the bytes of all that the session had written before. */
static bool is_known_same(const struct touched_path *old, const struct touched_path *new)
{
    if (old->now.st_mode != new->now.st_mode)
        return false;
    if (!S_ISREG(old->now.st_mode) && !S_ISLNK(old->now.st_mode))
        return true;
    return version_of(old).id && version_of(old).id == version_of(new).id &&
           old->now.st_size == new->now.st_size;
}

static void rebase_on(struct touched_path *touched, const struct touched_path *old)
{
    touched->base = old->origin_lost ? (struct stat_data){0} : stat_data_of(&old->now);
    touched->lower = NULL;
}

/* A rename from the project tells nothing once the other view has touched either end. */
static void forget_origin(struct touched_path *touched)
{
    free(TAKE_PTR(touched->from));
    touched->data_in_lower = false;
}

static struct touched_path_vec compare_checkpoints(struct changeset *before,
                                                   struct changeset *after)
{
    struct touched_path_vec paths = {0};

    VEC_EACH (const struct touched_path *, old, &before->touched_paths) {
        if (is_as_project(old) || changeset_find(after, old->path))
            continue;
        struct touched_path *new = NEW(struct touched_path, .path = xstrdup(old->path));
        rebase_on(new, old);
        if (changeset_stat(after, new->path, &new->now) < 0)
            new->now = (struct stat){0};
        vec_push(&paths, new);
    }
    VEC_EACH (struct touched_path *, new, &after->touched_paths) {
        const struct touched_path *old = changeset_find(before, new->path);
        if (old && is_known_same(old, new)) {
            touched_free(new);
            continue;
        }
        if (!is_as_project(old))
            rebase_on(new, old);
        if (!is_as_project(old) || (new->from && !is_as_project(changeset_find(before, new->from))))
            forget_origin(new);
        vec_push(&paths, new);
    }
    vec_sort_by(&paths, path);
    vec_clear(&after->touched_paths);
    return paths;
}

static struct stat stat_or_none(struct changeset *changeset, const char *path)
{
    struct stat st;

    return changeset_stat(changeset, path, &st) < 0 ? (struct stat){0} : st;
}

/* Two sessions need not have begun on the same files, so neither one's bases say anything. */
static struct touched_path_vec compare_sessions(struct changeset *before, struct changeset *after)
{
    AUTO_OWNED struct strvec candidates = {0};
    struct touched_path_vec paths = {0};

    pin_list_differences(before->overlay, after->overlay, &candidates);
    VEC_EACH (const struct touched_path *, old, &before->touched_paths)
        vec_push(&candidates, xstrdup(old->path));
    VEC_EACH (struct touched_path *, new, &after->touched_paths) {
        vec_push(&candidates, TAKE_PTR(new->path));
        touched_free(new);
    }
    vec_clear(&after->touched_paths);
    strvec_sort_unique(&candidates);
    VEC_EACH (const char *, path, &candidates) {
        struct stat old = stat_or_none(before, path);
        vec_push(&paths, NEW(struct touched_path, xstrdup(path), stat_data_of(&old),
                             .now = stat_or_none(after, path)));
    }
    return paths;
}

void changeset_compare(struct changeset *before, struct changeset *after)
{
    bool is_one_session = strcmp(before->overlay->session->dir, after->overlay->session->dir) == 0;

    after->touched_paths =
        is_one_session ? compare_checkpoints(before, after) : compare_sessions(before, after);
    after->before = before;
}
