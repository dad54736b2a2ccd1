#include "review/changes/link_changes.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/path.h"

static bool holds_survivors(struct review *review, const struct change *dir)
{
    AUTO_OWNED struct strvec names = {0};
    bool holds = list_dir(review->changeset->project_fd, dir->path, &names) < 0;

    if (holds)
        vec_push(&review->kept_paths, xstrdup(dir->path));
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir->path, name);
        const struct change *child = change_find(&review->changes, path);
        holds |= !child || child->stays;
        if (!child)
            vec_push(&review->kept_paths, TAKE_PTR(path));
    }
    return holds;
}

static bool has_nothing_to_do(const struct change *change)
{
    return change->stays && !change->holds_changes && change->kind == CHANGE_DELETED;
}

/* Backwards, so that a directory comes after all that it holds. */
static void link_parents(struct review *review)
{
    const struct change_vec *changes = &review->changes;

    for (size_t i = changes->count; i-- > 0;) {
        struct change *change = changes->items[i];
        if (change_removes_dir(change) && S_ISDIR(change->host.st_mode))
            change->stays = holds_survivors(review, change);
        if (change->stays && change->mode && !change->conflict)
            change->conflict = CONFLICT_HOST_FILLED;
        if (has_nothing_to_do(change))
            continue;

        AUTO_FREE char *dir = path_dirname(change->path);
        change->parent = change_find(changes, dir);
        if (change->parent)
            change->parent->holds_changes = true;
    }
}

static void set_idle_aside(struct review *review)
{
    struct change_vec *changes = &review->changes;
    AUTO_VEC struct change_vec all = *changes;

    *changes = (struct change_vec){0};
    VEC_EACH (struct change *, change, &all)
        vec_push(has_nothing_to_do(change) ? &review->already_merged : changes, change);
}

/* Nothing is in the way if the session itself makes a directory of what stands there. */
static void clear_obstruction(struct change *change)
{
    if (change->conflict == CONFLICT_OBSTRUCTED && change->parent &&
        change_makes_dir(change->parent) && !change->touched->base.mode)
        change->conflict = CONFLICT_NONE;
}

static bool is_rename(const struct change *origin, const struct change *change)
{
    return change->kind == CHANGE_ADDED && origin->kind == CHANGE_DELETED &&
           same_type(change->mode, origin->touched->base.mode);
}

/* A file that was only moved shows the host's later edits, and takes them to its new name. */
static bool carries_host_edit(const struct change *origin, const struct change *change)
{
    return origin->conflict == CONFLICT_HOST_CHANGED && change->touched->data_in_lower &&
           S_ISREG(change->mode) && change->mode == origin->host.st_mode;
}

static void link_origin(const struct change_vec *changes, struct change *change)
{
    struct change *origin =
        change->touched->from ? change_find(changes, change->touched->from) : NULL;

    if (!origin || S_ISDIR(change->mode))
        return;
    change->origin = origin;
    /* Of several new names for one file, the first is its rename. */
    if (origin->successor && origin->successor->kind == CHANGE_RENAMED)
        return;
    origin->successor = change;
    if (!is_rename(origin, change))
        return;
    change->kind = CHANGE_RENAMED;
    if (carries_host_edit(origin, change))
        origin->conflict = CONFLICT_NONE;
}

void link_changes(struct review *review)
{
    struct change_vec *changes = &review->changes;

    link_parents(review);
    strvec_sort(&review->kept_paths);
    set_idle_aside(review);
    VEC_EACH (struct change *, change, changes) {
        clear_obstruction(change);
        link_origin(changes, change);
    }
}
