/*
 * Plans the undoing of the steps that have renamed a whole directory. As a rule that is one rename
 * again. If the user has since made that impossible, each file is put back by itself.
 */
#include "review/merge/undo.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/update/view_cursor.h"
#include "review/changes/content.h"
#include "review/merge/dir_move_check.h"
#include "review/merge/undo_files.h"

static char *old_path_of(const struct step *move, const char *path)
{
    return path_rebase(path, move->path, move->temp_path);
}

/* The ends of the rename of something that the session knew. */
struct carried_pair {
    struct merged_change *old;
    struct merged_change *new;
};

DEFINE_VEC(carried_pair_vec, struct carried_pair);

static void list_pairs(const struct merge_plan *merge, const struct step *move,
                       struct carried_pair_vec *pairs)
{
    const struct merged_change_vec *all = &merge->merged_changes;

    VEC_EACH (struct merged_change *, new, all) {
        if (!new->step || !(new->step->is_carried || new->step == move) ||
            !path_is_within(new->path, move->path))
            continue;
        AUTO_FREE char *path = old_path_of(move, new->path);
        struct merged_change *old = vec_find_by(all, path, path);
        if (old && old->step)
            vec_push(pairs, NEW(struct carried_pair, old, new));
    }
}

/* Whether the entries that the merge did not write may go back with the directory. */
static bool entries_can_go_back(const struct merge_plan *merge, struct dir_move_check *check)
{
    AUTO_OWNED struct strvec paths = {0};

    vec_push(&paths, xstrdup(check->from));
    if (dir_move_list_beneath(merge->project_fd, &paths) < 0)
        return false;
    VEC_EACH (const char *, path, &paths) {
        const struct step *carried = step_find(&merge->carried, ACTION_CREATE, path);
        if (carried && !dir_move_check_return(check, path, &carried->after))
            return false;
        if (carried || step_find(&merge->steps, ACTION_CREATE, path))
            continue;
        AUTO_FREE char *dir = path_dirname(path);
        AUTO_FREE char *old = path_rebase(path, check->from, check->to);
        const struct step *parent = step_find(&merge->steps, ACTION_CREATE, dir);
        if ((parent && !parent->moves_dir) || step_find(&merge->steps, ACTION_REMOVE, old) ||
            !dir_move_check_entry(check, path))
            return false;
    }
    return true;
}

static bool can_move_back(const struct undo *undo, const struct step *move,
                          const struct carried_pair_vec *pairs)
{
    const struct merge_plan *merge = &undo->merge;
    const struct review review = {.session = merge->session, .changeset = undo->changeset};
    AUTO_DIR_MOVE_CHECK struct dir_move_check check = {&review, .from = move->path,
                                                       .to = move->temp_path};
    AUTO_FREE char *old_parent = path_dirname(move->temp_path);
    struct stat st;

    if (project_stat(merge->project_fd, move->temp_path, &st) < 0 || st.st_mode ||
        !S_ISDIR(side_mode(undo->changeset, SIDE_PROJECT, old_parent)))
        return false;
    VEC_EACH (const struct carried_pair *, pair, pairs) {
        mode_t mode = S_ISDIR(pair->new->mode)
                          ? side_mode(undo->changeset, SIDE_PROJECT, pair->new->path)
                          : 0;
        if (mode && (!S_ISDIR(mode) || (mode & S_IRWXU) != S_IRWXU))
            return false;
    }
    return dir_move_check_mount(&check) && entries_can_go_back(merge, &check);
}

/* The session gets nothing back of a change without a step. */
static void leave_out(struct merged_change *merged)
{
    merged->step = NULL;
    merged->unmerge = UNMERGE_CONTENTS;
}

/*
 * The user's edit of a carried file goes back with it, and is then in the session's base. If the
 * session has worked on the file too, the base stays, so that a merge finds both edits.
 */
static void carry_back(struct undo *undo, struct view_cursor *cursor,
                       const struct carried_pair *pair)
{
    struct node *shown = NULL;
    struct stat st;

    project_stat(undo->plan.project_fd, pair->new->path, &st);
    if (S_ISDIR(st.st_mode)) {
        merge_plan_add_carried(&undo->plan, ACTION_CREATE, pair->old->path, st.st_mode);
        if (!pair->new->step->moves_dir)
            merge_plan_add_carried(&undo->plan, ACTION_REMOVE, pair->new->path, 0);
    }
    if (changeset_find(undo->changeset, pair->new->path))
        return;
    if (!same_type(st.st_mode, pair->new->mode) ||
        view_cursor_find(cursor, pair->new->path, &shown) < 0) {
        leave_out(pair->old);
        leave_out(pair->new);
    } else if (!S_ISDIR(st.st_mode) && !stat_data_matches(&pair->old->base, &st)) {
        pair->old->base = stat_data_of(&st);
        free(TAKE_PTR(pair->old->base_file));
    }
}

static void move_back(struct undo *undo, const struct step *move,
                      const struct carried_pair_vec *pairs)
{
    AUTO_VIEW_CURSOR struct view_cursor cursor = {.overlay = undo->changeset->overlay};
    struct step *back = merge_plan_add(&undo->plan, ACTION_REMOVE, move->path, 0);
    struct stat st;

    project_stat(undo->plan.project_fd, move->path, &st);
    back->before = stat_data_of(&st);
    back->temp_path = xstrdup(move->temp_path);
    back->moves_dir = true;
    VEC_EACH (const struct carried_pair *, pair, pairs)
        carry_back(undo, &cursor, pair);
}

/* Turns what was carried into steps of their own, with the saved files that those would have. */
static int split_move(struct undo *undo, struct step *move, const struct carried_pair_vec *pairs)
{
    struct merge_plan *merge = &undo->merge;

    VEC_EACH (const struct carried_pair *, pair, pairs) {
        size_t number = vec_bound_by(&merge->merged_changes, path, pair->new->path);
        int r = undo_save_carried(merge, pair->old->step, pair->new->path, number);
        if (r == -ENOENT) {
            vec_push(&undo->missing, pair->new->path);
            leave_out(pair->old);
            leave_out(pair->new);
            continue;
        }
        if (r < 0)
            return fail_errno(r, "cannot copy %s to %s", pair->new->path, merge->session->dir);
        pair->old->step->is_carried = pair->new->step->is_carried = false;
    }
    move->moves_dir = false;
    return 0;
}

int undo_plan_dir_moves(struct undo *undo)
{
    struct merge_plan *merge = &undo->merge;

    VEC_EACH (struct step *, step, &merge->steps) {
        AUTO_OWNED struct carried_pair_vec pairs = {0};
        if (!step->moves_dir)
            continue;
        list_pairs(merge, step, &pairs);
        int r = 0;
        if (can_move_back(undo, step, &pairs))
            move_back(undo, step, &pairs);
        else
            r = split_move(undo, step, &pairs);
        if (r < 0)
            return r;
    }
    AUTO_VEC struct step_vec carried = merge->carried;
    merge->carried = (struct step_vec){0};
    VEC_EACH (struct step *, step, &carried)
        vec_push(step->is_carried ? &merge->carried : &merge->steps, step);
    merge_plan_sort(merge);
    return 0;
}
