#include "review/merge/merge.h"

#include "lib/alloc.h"
#include "review/changes/content.h"
#include "review/merge/apply.h"
#include "review/merge/update_session.h"

static struct step *add_step(struct merge_plan *plan, enum action action,
                             const struct change *change)
{
    mode_t mode = change->merged_text ? change->merged_text->mode : change->mode;
    struct step *step = merge_plan_add(plan, action, change_project_path(change),
                                       action == ACTION_REMOVE ? 0 : mode);

    step->change = change;
    if (action != ACTION_CREATE) {
        step->before = stat_data_of(&change->project);
        step->is_linked = !S_ISDIR(change->project.st_mode) && change->project.st_nlink > 1;
    }
    return step;
}

static struct step *add_carried_step(struct merge_plan *plan, const struct change *change)
{
    const struct change *old = change->mode ? change->carried_with : change;
    struct stat_data entry = stat_data_of(&old->project);
    struct step *step = NULL;

    if (change->moves_dir) {
        step = merge_plan_add(plan, ACTION_CREATE, change->path, entry.mode);
        step->temp_path = xstrdup(old->path);
        step->moves_dir = true;
    } else if (change->mode) {
        step = merge_plan_add_carried(plan, ACTION_CREATE, change->path, entry.mode);
    } else {
        step = merge_plan_add_carried(plan, ACTION_REMOVE, change->path, 0);
    }
    *(change->mode ? &step->after : &step->before) = entry;
    step->change = change;
    return step;
}

/* Returns the step that leaves the path as it is to be, or NULL if there is nothing to do. */
static struct step *add_steps(struct merge_plan *plan, const struct change *change)
{
    mode_t project_mode = change->project.st_mode;
    struct step *last = NULL;

    if (S_ISDIR(project_mode) && S_ISDIR(change->mode))
        return change->moved_to ? NULL : add_step(plan, ACTION_MAKE_WRITABLE, change);
    /* A file with hard links is replaced instead, since a chmod would reach its other names too. */
    if (change->kind == CHANGE_MODE && !change->merged_text && change->project.st_nlink == 1 &&
        same_type(project_mode, change->mode))
        return add_step(plan, ACTION_CHMOD, change);
    if (project_mode && change->mode && !S_ISDIR(project_mode) && !S_ISDIR(change->mode))
        return add_step(plan, ACTION_REPLACE, change);
    if (project_mode && !change->stays)
        last = add_step(plan, ACTION_REMOVE, change);
    return change->mode ? add_step(plan, ACTION_CREATE, change) : last;
}

static enum unmerge_how how_to_unmerge(const struct change *change, const struct step *step)
{
    if (!step)
        return change->touched->origin_lost && !change->moved_to ? UNMERGE_CONTENTS
                                                                 : UNMERGE_VERSION;
    if (change->merged_text)
        return change->merged_text->is_partial ? UNMERGE_CONTENTS : UNMERGE_VERSION;
    return content_is_untouched(change) ? UNMERGE_MODE : UNMERGE_CONTENTS;
}

/*
 * A file that was only renamed has followed the project's edits, so all of those are in its base.
 */
static struct stat_data base_of(const struct change *change)
{
    const struct change *moved = change->successor;
    bool has_followed = change->selection == SELECT_MERGE && !change->mode && moved &&
                        moved->touched->data_in_lower;

    if (change->touched->is_unshown)
        return (struct stat_data){0};
    has_followed |= change->moved_to && content_is_untouched(change);
    return has_followed ? stat_data_of(&change->project) : change->touched->base;
}

static void add_merged_change(struct merge_plan *plan, const struct change *change,
                              struct step *step)
{
    const struct merged_text *merged_text =
        change->selection == SELECT_MERGE ? change->merged_text : NULL;
    struct merged_change *merged = xzalloc(sizeof *merged);

    *merged = (struct merged_change){
        .path = xstrdup(change->path),
        .from = change->origin ? xstrdup(change->origin->path) : NULL,
        .step = step,
        .unmerge = how_to_unmerge(change, step),
        .remake = change->touched->remake,
        .is_cut_short = change->touched->is_cut_short,
        .was_carried = step && step->is_carried,
        .mode = merged_text ? merged_text->session_mode : change->mode,
        .base = base_of(change),
        .change = change,
    };
    vec_push(&plan->merged_changes, merged);
}

/*
 * The session has nothing at the path that is written, and gives up its own as it does for the
 * project's side. If only some hunks are taken it keeps all, and those merge again without a trace.
 */
static void add_moved_change(struct merge_plan *plan, const struct change *change)
{
    add_steps(plan, change);
    if (!change->merged_text || !change->merged_text->is_partial)
        add_merged_change(plan, change, NULL);
}

int merge_plan_make(struct review *review, struct merge_plan *plan)
{
    int r = merge_plan_init(review->session, plan);

    if (r < 0)
        return r;
    plan->review = review;
    merge_plan_find_dir_moves(plan);
    VEC_EACH (const struct change *, change, &review->changes) {
        if (change->carried_with) {
            add_merged_change(plan, change, add_carried_step(plan, change));
            continue;
        }
        if (change->moved_to && change->selection == SELECT_MERGE) {
            add_moved_change(plan, change);
            continue;
        }
        struct step *step = change->selection == SELECT_MERGE ? add_steps(plan, change) : NULL;
        /* The session drops its deletion of a directory that stays, so the view shows it again. */
        if (step || change->selection == SELECT_TAKE_PROJECT ||
            (change->selection == SELECT_MERGE && change->stays))
            add_merged_change(plan, change, step);
    }
    /*
     * The project may have these changes from another session's merge, and lose them when that is
     * undone. So an undo of this merge must give them back too.
     */
    VEC_EACH (struct change *, change, &review->already_merged) {
        change->is_already_merged =
            !change->stays && !change->conflict && review_is_own_work(review, change);
        if (change->is_already_merged)
            add_merged_change(plan, change, NULL);
    }
    vec_sort_by(&plan->merged_changes, path);
    r = merge_plan_add_parent_dirs(plan);
    return r < 0 ? r : review_check(review);
}

int merge_run(struct merge_plan *plan, FILE *progress_out)
{
    /* With nothing to write, there is nothing to store or to undo either. */
    return plan->merged_changes.count + plan->steps.count > 0 ? apply_plan(plan, progress_out)
                                                              : update_session_applied(plan);
}
