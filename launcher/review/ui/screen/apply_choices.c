#include "review/ui/screen/apply_choices.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "review/changes/conflicts/content_merge.h"
#include "review/changes/conflicts/resolve.h"
#include "review/changes/select.h"
#include "review/merge/merge.h"
#include "review/merge/review_lock.h"
#include "review/trash/trash.h"
#include "review/ui/interactive/interactive.h"
#include "review/ui/screen/file_parts.h"

/* The merged texts now hold what was chosen, and no longer what the view has. */
static void outcomes_clear(struct outcome_vec *outcomes)
{
    VEC_EACH (struct outcome *, outcome, outcomes) {
        change_drop_merged_text(outcome->file->change);
        buf_clear(&outcome->settled);
        buf_clear(&outcome->view);
        buf_clear(&outcome->rest);
    }
    vec_free_items(outcomes);
}

static int refuse_changed(const char *path)
{
    return fail(-ESTALE, "%s has changed since it was shown; look at it again", path);
}

static int work_out_parts(struct review *review, struct outcome *outcome)
{
    struct listed_file *file = outcome->file;
    AUTO_FILE_SIDES struct file_sides sides = {0};
    int r = file_sides_load(review, file, &sides);

    if (r != 0 || !sides.divisible)
        return r < 0 ? r : refuse_changed(outcome->path);
    if (sides.settles_by_line) {
        parts_compose(file, &sides, false, &outcome->settled);
        outcome->merges = true;
        return file->is_settled
                   ? 0
                   : fail(-EINVAL, "%s has conflicts that lack a side; settle them", outcome->path);
    }
    struct merged_text *merged = file->change->merged_text;
    struct buf taken = {0};
    outcome->merges = parts_any(file, &sides, CHOICE_TAKE);
    outcome->drops = parts_any(file, &sides, CHOICE_DROP);
    outcome->rest_mode = parts_compose(file, &sides, true, &outcome->rest);
    merged->session_mode = parts_compose(file, &sides, false, &taken);
    outcome->view = merged->session_text;
    merged->session_text = taken;
    return 0;
}

static int work_out(struct file_list *shown, struct outcome_vec *outcomes)
{
    VEC_EACH (struct change *, change, &shown->review.changes)
        change->selection = SELECT_SKIP;
    VEC_EACH (struct listed_file *, file, &shown->files) {
        if (!file->choice)
            continue;
        struct outcome *outcome =
            NEW(struct outcome, file->change->path, file, .merges = file->choice == CHOICE_TAKE,
                .drops = file->choice == CHOICE_DROP);
        vec_push(outcomes, outcome);
        int r = file->choice == CHOICE_PARTS ? work_out_parts(&shown->review, outcome) : 0;
        if (r < 0)
            return r;
        if (outcome->merges)
            file->change->selection = SELECT_MERGE;
    }
    vec_sort_by(outcomes, path);
    return 0;
}

static int check_unchanged(const struct outcome_vec *outcomes, const struct review *fresh)
{
    VEC_EACH (const struct outcome *, outcome, outcomes) {
        struct change *change = change_find(&fresh->changes, outcome->path);
        if (!change || stamp_of_choice(change) != stamp_of_choice(outcome->file->change))
            return refuse_changed(outcome->path);
    }
    return 0;
}

static void use_settled(const struct outcome *outcome, struct change *change)
{
    struct merged_text *merged = change->merged_text;

    buf_clear(&merged->result);
    buf_add(&merged->result, outcome->settled.data, outcome->settled.length);
    merged->mode = content_merge_modes(change_contested_end(outcome->file->change),
                                       merged->session_mode, STRATEGY_SESSION);
    change->conflict = change_old_end(change)->conflict = CONFLICT_NONE;
}

/* The session's side wins only where the user has seen a conflict, and has settled it. */
static int settle(const struct outcome_vec *outcomes, struct review *fresh)
{
    resolve_conflicts(fresh, STRATEGY_NONE);
    VEC_EACH (const struct outcome *, outcome, outcomes) {
        struct change *change = change_find(&fresh->changes, outcome->path);
        if (!outcome->merges)
            continue;
        if (change->selection != SELECT_MERGE)
            return fail(-EINVAL, "%s needs other changes, which are not taken; take those too",
                        outcome->path);
        if (change_listed_conflict(change) && !change_listed_conflict(outcome->file->change))
            return fail(-EINVAL, "the chosen lines of %s conflict with the project; take all of it",
                        outcome->path);
    }
    resolve_conflicts(fresh, STRATEGY_SESSION);
    VEC_EACH (const struct outcome *, outcome, outcomes) {
        if (outcome->file->is_settled)
            use_settled(outcome, change_find(&fresh->changes, outcome->path));
    }
    VEC_EACH (const struct change *, change, &fresh->changes) {
        if (change->selection == SELECT_MERGE && change->conflict)
            return fail(-EINVAL, "%s is in conflict: %s", change->path,
                        conflict_reason(change->conflict));
    }
    return 0;
}

static int merge_taken(const struct outcome_vec *outcomes, struct review *shown,
                       struct review *fresh, size_t *count)
{
    AUTO_CHANGE_FILTER struct change_filter filter = {0};
    AUTO_VEC struct change_vec declined = {0};
    AUTO_MERGE_PLAN struct merge_plan plan = {0};

    VEC_EACH (const struct outcome *, outcome, outcomes) {
        if (outcome->merges)
            vec_push(&filter.pathspec.paths, xstrdup(outcome->path));
    }
    if (filter.pathspec.paths.count == 0)
        return 0;
    select_for_merge(fresh, &filter);
    interactive_carry_over(shown, fresh, &declined);
    int r = settle(outcomes, fresh) ?: merge_plan_make(fresh, &plan);
    if (r < 0)
        return r;
    plan.only_as_reviewed = true;
    r = merge_run(&plan, NULL);
    if (r < 0)
        return r;
    trash_old_merges(fresh->session, false);
    *count = filter.pathspec.paths.count;
    return 0;
}

static int apply_locked(struct session *session, struct file_list *shown,
                        struct outcome_vec *outcomes, struct applied *applied)
{
    AUTO_REVIEW struct review fresh = {.is_thorough = true};
    int r = review_full(session, &fresh)
                ?: check_unchanged(outcomes, &fresh)
                       ?: merge_taken(outcomes, &shown->review, &fresh, &applied->merged);

    if (r < 0)
        return r;
    review_clear(&fresh);
    r = outcomes_drop(session, outcomes, &applied->dropped);
    VEC_EACH (struct outcome *, outcome, outcomes) {
        if (r == 0 || outcome->merges)
            file_choose(outcome->file, CHOICE_OPEN);
    }
    return r;
}

int choices_apply(struct file_list *shown, struct applied *applied)
{
    AUTO(outcomes_clear) struct outcome_vec outcomes = {0};
    AUTO_SESSION struct session *session = NULL; /* its own, so that the lock goes with it */
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;

    return work_out(shown, &outcomes)
               ?: session_open(shown->review.session->dir, &session)
                      ?: review_lock_take(session, &lock)
                             ?: apply_locked(session, shown, &outcomes, applied);
}
