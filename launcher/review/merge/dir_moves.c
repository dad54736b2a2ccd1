/*
 * Finds the directories that the session has renamed, and that a merge can rename as a whole.
 * gym-merge(7) has the rule.
 */
#include "review/merge/merge_plan.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/pin/pin.h"
#include "overlay/secrets/secret_rules.h"
#include "overlay/sqlite_files.h"
#include "review/changes/content.h"
#include "review/merge/dir_move_check.h"

#include <string.h>

struct dir_move {
    struct review *review;
    struct change *old;
    struct change *new;
    /* What the rename carries: each of `old_ends` becomes that of `new_ends` in the same place. */
    struct change_vec old_ends;
    struct change_vec new_ends;
    struct strvec unknown; /* what it carries and the session does not know, by its old path */
};

static void dir_move_clear(struct dir_move *move)
{
    vec_clear(&move->old_ends);
    vec_clear(&move->new_ends);
    vec_free_items(&move->unknown);
}

/* Appends the touched paths beneath `dir` as changes. False if one of them is no change. */
static bool list_changes(const struct review *review, const char *dir, struct change_vec *changes)
{
    const struct touched_path_vec *all = &review->changeset->touched_paths;
    AUTO_FREE char *inside = xasprintf("%s/", dir);

    for (size_t i = vec_bound_by(all, path, inside);
         i < all->count && path_is_within(all->items[i]->path, dir); i++) {
        const char *path = all->items[i]->path;
        struct change *change = change_find(&review->changes, path);
        /* This is where a deleted directory is that holds only files which the session lacks. */
        struct change *idle = change ? NULL : change_find(&review->already_merged, path);
        if (!change && !(idle && idle->stays))
            return false;
        vec_push(changes, change ?: idle);
    }
    return true;
}

/* Whether the merge takes the change, or leaves it only because git ignores it. */
static bool is_chosen(const struct change *change)
{
    if (change->moved_to || change->conflict || change->selection == SELECT_TAKE_PROJECT ||
        (change->merged_text && change->merged_text->is_partial))
        return false;
    if (change->selection == SELECT_MERGE || change->stays || !change_is_listed(change))
        return true;
    return change->selection == SELECT_WITHHELD && change_listed_group(change) == GROUP_IGNORED &&
           !change->touched->is_cut_short;
}

/* Whether the session's file is the project's but for its name. */
static bool is_only_moved(struct changeset *changeset, const struct change *old,
                          const struct change *new)
{
    if (new->mode != old->project.st_mode || new->merged_text)
        return false;
    if (new->touched->data_in_lower)
        return new->origin == old && !new->touched->is_backup && !new->touched->origin_lost;
    return stat_data_matches(&old->touched->base, &old->project) &&
           !content_differs(changeset, old, new);
}

/* The steps that are taken in a carried directory cannot make it writable first. */
static bool dir_can_be_carried(const struct change *old, const struct change *new)
{
    const struct stat *st = &old->project;

    return new->mode == st->st_mode && (st->st_mode & S_IRWXU) == S_IRWXU &&
           (st->st_uid == geteuid() || geteuid() == 0);
}

static bool carry(struct dir_move *move, struct change *old, struct change *new)
{
    vec_push(&move->old_ends, old);
    vec_push(&move->new_ends, new);
    return true;
}

/* Decides whether an old entry is carried, or is removed first. False if it can be neither. */
static bool sort_out(struct dir_move *move, struct change *old)
{
    AUTO_FREE char *path = path_rebase(old->path, move->old->path, move->new->path);
    struct change *new = change_find(&move->review->changes, path);
    mode_t mode = old->project.st_mode;
    bool is_removed = old->selection == SELECT_MERGE && !old->stays;

    if (!is_chosen(old) || !same_type(mode, old->touched->base.mode))
        return false;
    if (!new || !same_type(mode, new->mode) || S_ISFIFO(mode))
        return is_removed;
    if (S_ISDIR(mode))
        return dir_can_be_carried(old, new) && carry(move, old, new);
    bool is_same = is_only_moved(move->review->changeset, old, new);
    if (is_removed)
        return !is_same || new->selection != SELECT_MERGE || carry(move, old, new);
    /* An ignored file goes along as it is, and the session's edit of it stays a change. But a
     * database and its side files must not come from different sides. */
    return new->selection != SELECT_MERGE && (is_same || !old->database) &&
           (!old->successor || old->successor == new) && (!new->origin || new->origin == old) &&
           carry(move, old, new);
}

static bool sort_out_all(struct dir_move *move)
{
    AUTO_VEC struct change_vec olds = {0};
    AUTO_VEC struct change_vec news = {0};

    vec_push(&olds, move->old);
    vec_push(&news, move->new);
    if (!list_changes(move->review, move->old->path, &olds) ||
        !list_changes(move->review, move->new->path, &news))
        return false;
    VEC_EACH (const struct change *, new, &news) {
        if (!is_chosen(new) || new->kind == CHANGE_DELETED)
            return false;
    }
    VEC_EACH (struct change *, old, &olds) {
        if (!sort_out(move, old))
            return false;
    }
    return true;
}

/* A side file that the session does not know would be taken for that of the session's database. */
static bool meets_session(const struct dir_move *move, const char *path)
{
    const struct changeset *changeset = move->review->changeset;
    AUTO_FREE char *new = path_rebase(path, move->old->path, move->new->path);
    const char *dash = strrchr(path_basename(new), '-');
    AUTO_FREE char *database = dash ? xstrndup(new, (size_t)(dash - new)) : NULL;

    for (enum side_file which = 0; database && which < SIDE_FILES; which++) {
        AUTO_FREE char *side = side_file_name(database, which);
        if (strcmp(side, new) == 0 && changeset_find(changeset, database))
            return true;
    }
    return changeset_find(changeset, new) || changeset_find(changeset, path);
}

/* The review also counts as ignored what only a rule that is not being merged ignores. */
static bool ignored_can_be_carried(const struct dir_move *move, struct dir_move_check *check)
{
    VEC_EACH (const struct change *, old, &move->old_ends) {
        const struct change *new = move->new_ends.items[old_at];
        if (new->selection != SELECT_MERGE && !S_ISDIR(new->mode) &&
            !dir_move_check_ignored(check, old->path))
            return false;
    }
    return true;
}

static bool unchosen_can_be_carried(struct dir_move *move)
{
    const struct review *review = move->review;
    AUTO_DIR_MOVE_CHECK struct dir_move_check check = {review, .from = move->old->path,
                                                       .to = move->new->path};

    VEC_EACH (const char *, path, &review->kept_paths) {
        if (path_is_within(path, move->old->path))
            vec_push(&move->unknown, xstrdup(path));
    }
    if (!dir_move_check_mount(&check) ||
        dir_move_list_beneath(review->changeset->project_fd, &move->unknown) < 0)
        return false;
    VEC_EACH (const char *, path, &move->unknown) {
        if (meets_session(move, path) || !dir_move_check_entry(&check, path))
            return false;
    }
    return ignored_can_be_carried(move, &check);
}

/* `followed` has the changes that go to a name which the user has given. */
static bool is_possible(struct dir_move *move, const struct change_vec *followed)
{
    AUTO_FREE char *dir = path_dirname(move->old->path);
    const struct change *parent = change_find(&move->review->changes, dir);

    if (parent && change_removes_dir(parent))
        return false;
    VEC_EACH (const struct change *, change, followed) {
        if (path_is_within(change->moved_to, move->old->path) ||
            path_is_within(change->moved_to, move->new->path))
            return false;
    }
    return sort_out_all(move) && unchosen_can_be_carried(move);
}

static void forget_kept_paths(struct review *review, const char *dir)
{
    AUTO_VEC struct strvec all = review->kept_paths;

    review->kept_paths = (struct strvec){0};
    VEC_EACH (char *, path, &all) {
        if (path_is_within(path, dir))
            free(path);
        else
            vec_push(&review->kept_paths, path);
    }
}

static void adopt(struct merge_plan *plan, const struct dir_move *move)
{
    struct review *review = move->review;

    VEC_EACH (struct change *, old, &move->old_ends) {
        struct change *new = move->new_ends.items[old_at];
        if (!change_find(&review->changes, old->path)) {
            vec_remove(&review->already_merged, old);
            change_insert(&review->changes, old);
            old->holds_changes = true;
        }
        if (old->selection != SELECT_MERGE || new->selection != SELECT_MERGE) {
            if (S_ISDIR(new->mode) || is_only_moved(review->changeset, old, new))
                old->selection = new->selection = SELECT_MERGE;
        }
        old->stays = false;
        old->carried_with = new;
        new->carried_with = old;
    }
    move->new->moves_dir = true;
    VEC_EACH (const char *, old, &move->unknown) {
        AUTO_FREE char *path = path_rebase(old, move->old->path, move->new->path);
        merge_plan_add_carried(plan, ACTION_CREATE, path, 0);
    }
    forget_kept_paths(review, move->old->path);
}

/* A file that the view shows only because git has committed it is untracked under its new name. */
static void find_files_to_be_hidden(const struct merge_plan *plan, const struct dir_move *move)
{
    const struct session *session = plan->session;
    AUTO_SECRET_RULES struct secret_rules rules = {.credentials.lines =
                                                       &session->patterns[PATTERNS_HIDE_CONTENT]};

    if (!plan->review->is_final)
        return;
    patterns_add_all(&rules.hide, &session->patterns[PATTERNS_HIDE]);
    patterns_add_all(&rules.hide_key, &session->patterns[PATTERNS_HIDE_KEY]);
    VEC_EACH (struct change *, new, &move->new_ends) {
        const struct change *old = new->carried_with;
        AUTO_BUF struct buf text = {0};
        if (S_ISDIR(new->mode))
            continue;
        bool is_unread = S_ISREG(new->mode) && old->project.st_size <= MAX_SEARCHED_SIZE &&
                         secrecy_needs_contents(&rules, new->path) &&
                         read_file(plan->project_fd, old->path, MAX_SEARCHED_SIZE, &text) < 0;
        new->may_be_hidden =
            is_unread || session->hide_ignored || is_secret_file(&rules, new->path, &text);
    }
}

static bool is_in_moved_dir(const struct change *change)
{
    while (change && !change->carried_with)
        change = change->parent;
    return change;
}

/* The view shows a renamed directory with the inode number that it has in the project. */
void merge_plan_find_dir_moves(struct merge_plan *plan)
{
    struct review *review = plan->review;
    AUTO(id_map_clear) struct table deleted = {0};
    AUTO_VEC struct change_vec added = {0};
    AUTO_VEC struct change_vec followed = {0};

    VEC_EACH (struct change *, change, &review->changes) {
        if (change->moved_to)
            vec_push(&followed, change);
        else if (change->kind == CHANGE_DELETED && S_ISDIR(change->project.st_mode))
            id_map_add(&deleted, change->project.st_ino, change);
        else if (change->kind == CHANGE_ADDED && S_ISDIR(change->mode) &&
                 !change->project.st_mode && change->selection == SELECT_MERGE)
            vec_push(&added, change);
    }
    if (deleted.count == 0 || pin_exists(plan->session))
        return;
    VEC_EACH (struct change *, new, &added) {
        AUTO(dir_move_clear)
        struct dir_move move = {review, id_map_find(&deleted, new->touched->now.st_ino),
                                .new = new};
        if (!move.old || is_in_moved_dir(new) || !is_possible(&move, &followed))
            continue;
        adopt(plan, &move);
        find_files_to_be_hidden(plan, &move);
    }
}
