/*
 * Turns the paths that a session has touched into changes: first each path on its own, by its
 * contents, and then by what the changes mean to each other.
 */
#include "review/changes/review_passes.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/changes/vcs/unsaved_work.h"

/* A socket is what a server left behind, and a device is nobody's work: both count as absent. */
static mode_t mergeable_mode(mode_t mode, mode_t project_mode)
{
    bool mergeable = S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode);

    if (mergeable)
        return mode;
    return same_type(mode, project_mode) ? project_mode : 0;
}

static struct change *change_new(struct changeset *changeset, const struct touched_path *touched)
{
    struct change *change = NEW(struct change, touched, touched->path, .group = GROUP_SOURCE);
    int r = project_side_stat(changeset, touched->path, &change->project);

    change->mode = mergeable_mode(touched->now.st_mode, change->project.st_mode);
    if (r < 0)
        change->conflict = r == -ENOTDIR ? CONFLICT_OBSTRUCTED : CONFLICT_UNREADABLE;
    return change;
}

static enum change_kind kind_of(const struct change *change, bool same_content)
{
    mode_t base_mode = change->touched->base.mode;

    if (!base_mode)
        return CHANGE_ADDED;
    if (!change->mode)
        return CHANGE_DELETED;
    if (!same_type(base_mode, change->mode))
        return CHANGE_TYPE;
    return same_content ? CHANGE_MODE : CHANGE_MODIFIED;
}

static enum conflict conflict_of(struct changeset *changeset, const struct change *change)
{
    if ((change->touched->origin_lost || change->touched->is_backup) && !change->moved_to)
        return CONFLICT_ORIGIN_LOST;
    if (change->conflict)
        return change->conflict;
    /* A chmod overwrites no bytes, so the user is free to edit them. */
    if (change->project.st_mode == change->touched->base.mode &&
        (content_is_untouched(change) ||
         content_same(changeset, change, VERSION_BASE, VERSION_PROJECT)))
        return CONFLICT_NONE;
    if (!change->touched->base.mode)
        return CONFLICT_PROJECT_ADDED;
    return change->project.st_mode ? CONFLICT_PROJECT_CHANGED : CONFLICT_PROJECT_DELETED;
}

/* Sets the kind and the conflict, and returns whether there is a change at all. */
static bool classify(struct changeset *changeset, struct change *change, bool is_known_to_differ)
{
    bool same_content =
        !is_known_to_differ && content_same(changeset, change, VERSION_VIEW, VERSION_BASE);
    bool is_as_base = same_content && change->mode == change->touched->base.mode;
    bool both_made_dir = change_makes_dir(change) && S_ISDIR(change->project.st_mode);

    if ((is_as_base || both_made_dir) && !change->touched->origin_lost)
        return false;
    change->kind = kind_of(change, same_content);
    change->conflict = conflict_of(changeset, change);
    return true;
}

static int classify_touched(struct review *review, const struct touched_path *touched)
{
    struct changeset *changeset = review->changeset;
    struct change *change = change_new(changeset, touched);

    if (S_ISLNK(change->mode) && touched->origin_lost) {
        change->target = xstrdup("");
    } else if (S_ISLNK(change->mode)) {
        int r = side_read_link(changeset, SIDE_VIEW, change->path, &change->target);
        if (r < 0) {
            change_free(change);
            /* A running session may have removed the symlink since the changeset was read. */
            return r == -ENOENT ? 0 : r;
        }
    }
    bool may_be_merged = !changeset->before && !touched->origin_lost &&
                         change->conflict != CONFLICT_UNREADABLE &&
                         change->mode == change->project.st_mode;
    /* As a rule the project still has the base, and one comparison then answers for both. */
    bool has_base = stat_data_matches(&touched->base, &change->project);
    if (may_be_merged && content_same(changeset, change, VERSION_VIEW, VERSION_PROJECT))
        vec_push(&review->already_merged, change);
    else if (classify(changeset, change, may_be_merged && has_base))
        vec_push(&review->changes, change);
    else if (change->mode && !S_ISDIR(change->mode) && !touched->from && !change->conflict)
        vec_push(&review->rewritten_same, change);
    else
        change_free(change);
    return 0;
}

int classify_changes(struct review *review)
{
    VEC_EACH (const struct touched_path *, touched, &review->changeset->touched_paths) {
        int r = after_store(touched->path) ? 0 : classify_touched(review, touched);
        if (r < 0)
            return fail_errno(r, "cannot read %s in the session", touched->path);
    }
    return 0;
}

/* The base gets no time, so that it matches no entry of the project. */
void change_set_base(const struct review *review, struct change *change, const struct buf *bytes)
{
    struct stat_data base = change->touched->base;

    base.size = bytes->length;
    base.mtime = (struct timespec){0};
    change->project_is_base = false;
    changeset_set_base(review->changeset, change->touched, &base, bytes);
}

bool change_reclassify(struct review *review, struct change *change)
{
    change->conflict = CONFLICT_NONE;
    return classify(review->changeset, change, false);
}

void changes_drop_unchanged(struct review *review, const struct change_vec *unchanged)
{
    struct change_vec *changes = &review->changes;

    if (unchanged->count == 0)
        return;
    VEC_EACH (struct change *, change, changes) {
        change->is_unchanged = change_is_implied(change) && change_makes_dir(change);
        change->holds_changes = false;
    }
    VEC_EACH (struct change *, change, unchanged)
        change->is_unchanged = true;
    /* Backwards, so that a directory comes after all that it holds. */
    for (size_t i = changes->count; i-- > 0;) {
        const struct change *change = changes->items[i];
        if (!change->is_unchanged && change->parent) {
            change->parent->is_unchanged = false;
            change->parent->holds_changes = true;
        }
    }
    AUTO_VEC struct change_vec all = *changes;
    *changes = (struct change_vec){0};
    VEC_EACH (struct change *, change, &all)
        change_insert(change->is_unchanged ? &review->rewritten_same : changes, change);
}

static struct change *take_from(struct change_vec *list, const char *path)
{
    struct change *change = vec_scan_by(list, path, path);

    vec_remove(list, change);
    return change;
}

static struct change *unshown_change(struct changeset *changeset, const char *path)
{
    struct stat st;

    if (project_stat(changeset->project_fd, path, &st) < 0 || !S_ISREG(st.st_mode) ||
        changeset_find(changeset, path) || side_mode(changeset, SIDE_VIEW, path))
        return NULL;
    struct stat_data entry = stat_data_of(&st);
    return change_new(changeset, changeset_add_unshown(changeset, path, &entry));
}

struct change *change_force(struct review *review, const char *path, bool may_be_unshown)
{
    const struct touched_path *touched = changeset_find(review->changeset, path);
    struct change *change = NULL;

    if (touched && S_ISREG(touched->now.st_mode))
        change =
            take_from(&review->rewritten_same, path) ?: take_from(&review->already_merged, path);
    else if (may_be_unshown)
        change = unshown_change(review->changeset, path);
    if (!change)
        return NULL;

    AUTO_FREE char *dir = path_dirname(path);
    change->kind = kind_of(change, false);
    change->parent = change_find(&review->changes, dir);
    change_insert(&review->changes, change);
    return change;
}

/* Whether the project's directory has entries that the session has not deleted. Lists those. */
static bool holds_other_entries(struct review *review, const struct change *dir)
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

/* Goes backwards, so that a directory comes after all that it holds. */
static void link_parents(struct review *review)
{
    const struct change_vec *changes = &review->changes;

    for (size_t i = changes->count; i-- > 0;) {
        struct change *change = changes->items[i];
        if (change_removes_dir(change) && S_ISDIR(change->project.st_mode) &&
            !review->changeset->before)
            change->stays = holds_other_entries(review, change);
        if (change->stays && change->mode && !change->conflict)
            change->conflict = CONFLICT_PROJECT_FILLED;
        if (has_nothing_to_do(change))
            continue;

        AUTO_FREE char *dir = path_dirname(change->path);
        change->parent = change_find(changes, dir);
        if (change->parent)
            change->parent->holds_changes = true;
    }
}

/* A file that was only moved shows the user's later edits, and takes them to its new name. */
static bool carries_project_edit(const struct change *origin, const struct change *change)
{
    return origin->conflict == CONFLICT_PROJECT_CHANGED && change->touched->data_in_lower &&
           S_ISREG(change->mode) && change->mode == origin->project.st_mode;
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
    if (change->kind != CHANGE_ADDED || origin->kind != CHANGE_DELETED ||
        !same_type(change->mode, origin->touched->base.mode))
        return;
    change->kind = CHANGE_RENAMED;
    if (carries_project_edit(origin, change))
        origin->conflict = CONFLICT_NONE;
}

void link_changes(struct review *review)
{
    struct change_vec *changes = &review->changes;

    link_parents(review);
    strvec_sort(&review->kept_paths);
    AUTO_VEC struct change_vec all = *changes;
    *changes = (struct change_vec){0};
    VEC_EACH (struct change *, change, &all)
        vec_push(has_nothing_to_do(change) ? &review->already_merged : changes, change);
    VEC_EACH (struct change *, change, changes) {
        /*
         * A path is not obstructed if the session itself makes a directory of what is in the way.
         */
        if (change->conflict == CONFLICT_OBSTRUCTED && change->parent &&
            change_makes_dir(change->parent) && !change->touched->base.mode)
            change->conflict = CONFLICT_NONE;
        link_origin(changes, change);
    }
}
