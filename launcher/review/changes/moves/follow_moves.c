#include "review/changes/moves/follow_moves.h"

#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/table.h"
#include "review/changes/content.h"
#include "review/changes/moves/find_moves.h"
#include "review/changes/review_passes.h"

#include <string.h>

struct follower {
    struct review *review;
    struct project_files files;
    struct strmap dirs; /* those that changes are added to */
    struct move_vec moves;
    struct strmap taken; /* the paths that changes follow to */
    bool has_revised;
};

static void follower_clear(struct follower *follower)
{
    VEC_EACH (struct move *, move, &follower->moves)
        free(move->to);
    vec_free_items(&follower->moves);
    strmap_clear(&follower->dirs);
    strmap_clear(&follower->taken);
    project_files_clear(&follower->files);
}

static bool has_lost_file(const struct change *change)
{
    mode_t base = change->touched->base.mode;

    return (S_ISREG(base) || S_ISLNK(base)) && !change->project.st_mode &&
           change->conflict != CONFLICT_UNREADABLE;
}

static bool may_follow(const struct change *change)
{
    return change->group != GROUP_IGNORED && !change->database && !change->successor;
}

static bool is_edit_of_lost_file(const struct change *change)
{
    const struct touched_path *touched = change->touched;

    return may_follow(change) && has_lost_file(change) &&
           same_type(change->mode, touched->base.mode) &&
           !(touched->from && touched->data_in_lower);
}

/* Returns the project's directory that an added entry lies in, for the caller to free; or NULL. */
static char *dir_added_to(const struct change *change)
{
    const struct change *top = change;

    if (!may_follow(change) || change->touched->base.mode || change->conflict)
        return NULL;
    for (; top->parent; top = top->parent) {
        if (top->parent->kind != CHANGE_ADDED)
            return NULL;
    }
    return path_dirname(top->path);
}

static void want_dir(struct follower *follower, const struct change *change)
{
    AUTO_FREE char *dir = dir_added_to(change);

    if (!dir || strmap_find(&follower->dirs, dir))
        return;
    const struct strmap_entry *entry = strmap_add(&follower->dirs, dir);
    if (project_files_lack_dir(&follower->files, dir))
        vec_push(&follower->moves, NEW(struct move, .path = entry->key));
}

static void list_wanted(struct follower *follower)
{
    VEC_EACH (const struct change *, change, &follower->review->changes) {
        if (is_edit_of_lost_file(change))
            vec_push(&follower->moves, NEW(struct move, change->path, .change = change));
        else
            want_dir(follower, change);
    }
    VEC_EACH (const struct change *, change, &follower->review->already_merged) {
        if (has_lost_file(change) && !project_files_ignore(&follower->files, change->path, false))
            vec_push(&follower->moves, NEW(struct move, change->path, .change = change));
    }
    vec_sort_by(&follower->moves, path);
}

static bool is_free(const struct follower *follower, const char *path)
{
    AUTO_FREE char *dir = xstrdup(path);

    if (changeset_find(follower->review->changeset, path) || strmap_find(&follower->taken, path))
        return false;
    while (path_pop(dir)) {
        const struct change *above = change_find(&follower->review->changes, dir);
        if (above && !S_ISDIR(above->mode))
            return false;
    }
    return true;
}

/* Gives the change the project's entry at `to` in place of its own, unless that cannot be. */
static bool redirect(struct follower *follower, struct change *change, const char *to)
{
    struct stat st;

    if (!is_free(follower, to) ||
        project_stat(follower->review->changeset->project_fd, to, &st) < 0 ||
        (S_ISDIR(change->mode) && st.st_mode && !S_ISDIR(st.st_mode)))
        return false;
    if (!S_ISDIR(change->mode))
        strmap_add(&follower->taken, to);
    change->moved_to = xstrdup(to);
    change->project = st;
    follower->has_revised = true;
    return true;
}

static void follow_edit(struct follower *follower, struct change *change, const char *to)
{
    const struct stat_data *base = &change->touched->base;
    AUTO_BUF struct buf kept = {0};

    if (!redirect(follower, change, to))
        return;
    /* A rename moves the ctime, which without a kept base would pass for an edit. */
    change->project_is_base =
        changeset_read_base(follower->review->changeset, change->touched, &kept) < 0 &&
        base->ino == change->project.st_ino && base->size == (uint64_t)change->project.st_size &&
        same_time(base->mtime, change->project.st_mtim);
    change_reclassify(follower->review, change);
}

static void follow_dir(struct follower *follower, struct change *change)
{
    AUTO_FREE char *dir = dir_added_to(change);
    const struct move *move = dir ? vec_find_by(&follower->moves, path, dir) : NULL;
    AUTO_FREE char *to =
        move && move->to && !move->change ? path_rebase(change->path, dir, move->to) : NULL;

    if (!to || !redirect(follower, change, to) || !change->project.st_mode || S_ISDIR(change->mode))
        return;
    if (change->mode != change->project.st_mode ||
        !content_same(follower->review->changeset, change, VERSION_VIEW, VERSION_PROJECT))
        change->conflict = CONFLICT_PROJECT_ADDED;
}

/* Both sides have given the file the same new name, so its old contents are their base. */
static void join_renames(struct follower *follower, const struct change *old, struct change *new)
{
    AUTO_BUF struct buf base = {0};

    if (new->conflict != CONFLICT_PROJECT_ADDED || !S_ISREG(new->mode) ||
        !S_ISREG(new->project.st_mode) || new->touched->data_in_lower ||
        strcmp(new->touched->from ?: "", old->path) != 0 ||
        changeset_read_base(follower->review->changeset, old->touched, &base) < 0)
        return;
    changeset_set_base(follower->review->changeset, new->touched, &old->touched->base, NULL);
    change_set_base(follower->review, new, &base);
    change_reclassify(follower->review, new);
}

static void follow_deletion(struct follower *follower, struct change *change, const char *to)
{
    struct review *review = follower->review;
    struct change *new = change_find(&review->changes, to);

    if (new)
        join_renames(follower, change, new);
    if (!redirect(follower, change, to))
        return;
    change->kind = CHANGE_DELETED;
    change->conflict = CONFLICT_PROJECT_MOVED;
    vec_remove(&review->already_merged, change);
    change_insert(&review->changes, change);
}

/* A file that the session has only renamed is in conflict already, for want of its original. */
static void list_lost_origins(const struct review *review, struct strvec *paths)
{
    VEC_EACH (const struct change *, change, &review->changes) {
        if (change->conflict == CONFLICT_ORIGIN_LOST && change->touched->from)
            vec_push(paths, change->touched->from);
    }
    strvec_sort(paths);
}

bool follow_moves(struct review *review)
{
    AUTO(follower_clear) struct follower follower = {review, .files.review = review};
    AUTO_VEC struct strvec lost_origins = {0};

    list_wanted(&follower);
    if (follower.moves.count == 0)
        return false;
    moves_find(&follower.files, &follower.moves);
    list_lost_origins(review, &lost_origins);
    VEC_EACH (const struct move *, move, &follower.moves) {
        if (!move->change || !move->to)
            continue;
        if (move->change->mode)
            follow_edit(&follower, change_find(&review->changes, move->path), move->to);
        else if (!strvec_has(&lost_origins, move->path))
            follow_deletion(&follower, change_find(&review->already_merged, move->path), move->to);
    }
    VEC_EACH (struct change *, change, &review->changes)
        follow_dir(&follower, change);
    return follower.has_revised;
}
