#include "review/merge/update_session.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "review/changes/content.h"
#include "review/changes/users_work/project_edits.h"
#include "review/merge/merge_log.h"
#include "review/merge/merge_plan.h"
#include "review/merge/step.h"
#include "review/merge/undo_files.h"

#include <string.h>

static void add(struct buf *list, struct update_step step)
{
    buf_add(list, &step, sizeof step);
}

static int update(const struct merge_plan *plan, enum update_op op, const struct buf *list)
{
    return session_update(plan->session, op, (void *)list->data,
                          list->length / sizeof(struct update_step));
}

static int update_if_any(const struct merge_plan *plan, enum update_op op, const struct buf *list)
{
    return list->length > 0 ? update(plan, op, list) : 0;
}

static struct update_step describe(const struct merged_change *merged_change)
{
    return (struct update_step){
        .path = merged_change->path,
        .entry = merged_change->step ? merged_change->step->after : (struct stat_data){0},
        .base = merged_change->base,
        .base_file = merged_change->base_file,
        .version = {merged_change->mode, merged_change->version_file},
        .from = merged_change->from,
        .unmerge = merged_change->unmerge,
        .remake = merged_change->remake,
        .is_cut_short = merged_change->is_cut_short,
    };
}

/* Also with no path: a renamed directory must stop showing what is added under its old name. */
static int release(const struct merge_plan *plan)
{
    AUTO_BUF struct buf list = {0};

    if (plan->review->is_final && !plan->review->changeset->has_moves)
        return 0;
    VEC_EACH (const struct merged_change *, merged_change, &plan->merged_changes) {
        if (merged_change->step && merged_change->step->temp_path)
            add(&list, (struct update_step){.path = merged_change->path});
    }
    return update(plan, UPDATE_PRE_MERGE, &list);
}

static int reclaim(const struct merge_plan *undo)
{
    AUTO_VEC struct strvec origins = {0};
    AUTO_BUF struct buf list = {0};

    VEC_EACH (const struct merged_change *, merged_change, &undo->unmerges) {
        if (merged_change->from)
            vec_push(&origins, merged_change->from);
    }
    strvec_sort(&origins);
    VEC_EACH (const struct merged_change *, merged_change, &undo->unmerges) {
        struct update_step step = describe(merged_change);
        step.base_has_moved = strvec_has(&origins, merged_change->path);
        add(&list, step);
    }
    return update(undo, UPDATE_PRE_UNDO, &list);
}

int update_session_before(const struct merge_plan *plan)
{
    return plan->is_undo ? reclaim(plan) : release(plan);
}

static void mark_quiet_dirs(const struct merge_plan *plan, struct buf *marks)
{
    VEC_EACH (const char *, dir, &plan->quiet_dirs) {
        struct stat st;
        project_stat(plan->project_fd, dir, &st);
        struct stat_data identity = stat_data_of(&st);
        if (S_ISDIR(identity.mode))
            merge_marks_add(marks, &identity);
    }
}

/* What lands carries on any edit of the host's, which the session must not revert unnoticed. */
static bool holds_hosts_work(struct project_edits *history, const struct step *step)
{
    const struct change *change = step->change;

    if (S_ISDIR(step->mode))
        return false;
    /* A plan that was read from its record cannot tell where a new file came from. */
    if (!change)
        return project_edits_include(history, &step->before);
    const struct change *old = change->origin ?: change;
    bool has_hosts_bytes = change->merged_text || change->touched->data_in_lower;
    struct stat_data seen = has_hosts_bytes ? stat_data_of(&old->project) : old->touched->base;
    return !old->host_is_base && project_edits_include(history, &seen);
}

static bool had_users_work(const struct change *change)
{
    bool host_moved_on = change->project.st_mode && !change->host_is_base &&
                         !stat_data_matches(&change->touched->base, &change->project);

    return change->base_holds_users_work || host_moved_on;
}

static bool leaves_own_work(const struct step *step)
{
    const struct change *change = step->change;

    if (!step->taken || !change || S_ISDIR(step->mode))
        return false;
    return step->action == ACTION_REMOVE ||
           !(had_users_work(change) || (change->origin && had_users_work(change->origin)));
}

static bool leaves_own_mode(const struct step *step)
{
    const struct change *change = step->change;

    return step->taken && change && S_ISREG(change->touched->base.mode) && S_ISREG(change->mode) &&
           change->mode != change->touched->base.mode;
}

/* `moved` has an update_step for each entry that has merely been moved about. */
static int remember(const struct merge_plan *plan, const struct buf *moved)
{
    const struct update_step *moves = (void *)moved->data;
    AUTO_PROJECT_EDITS struct project_edits history = {.session = plan->session};
    AUTO_BUF struct buf marks = {0};

    VEC_EACH (const struct step *, step, &plan->steps) {
        if (step->taken && step->after.mode && !step->original.mode &&
            !holds_hosts_work(&history, step))
            merge_marks_add(&marks, &step->after);
        if (leaves_own_work(step))
            merge_marks_add_own(&marks, step->path, &step->after);
        if (leaves_own_mode(step))
            merge_marks_add_own(&marks, step->path, &(struct stat_data){.mode = step->mode});
    }
    for (size_t i = 0; i < moved->length / sizeof *moves; i++) {
        if (!project_edits_include(&history, &moves[i].base))
            merge_marks_add(&marks, &moves[i].entry);
    }
    mark_quiet_dirs(plan, &marks);
    int r = marks.length > 0 ? merge_marks_append(history.session, &marks) : 0;
    return r < 0 ? fail_errno(r, "cannot update session %s", plan->session->name) : 0;
}

/* `is` may be older than the entry's last move. */
static void add_move(const struct merge_plan *plan, const char *path, const struct stat_data *was,
                     struct stat_data is, struct buf *moved)
{
    if (was->mode && step_refresh_stat(plan->project_fd, path, &is) == 0)
        add(moved, (struct update_step){.path = path, .base = *was, .entry = is});
}

static int follow(const struct merge_plan *plan, const struct buf *moved)
{
    int r = remember(plan, moved);

    return r < 0 ? r : update_if_any(plan, UPDATE_REFRESH_STAT, moved);
}

/* The changes that remain must not take a ctime that the merge has moved for a host's edit. */
static int follow_other_names(const struct merge_plan *plan)
{
    AUTO_BUF struct buf moved = {0};

    VEC_EACH (struct step *, step, &plan->steps) {
        undo_find_other_link(plan, step);
        if (step->other_link.mode)
            add(&moved, (struct update_step){
                            .path = step->path, .base = step->before, .entry = step->other_link});
    }
    return follow(plan, &moved);
}

static bool is_left(const struct change *change)
{
    return change->selection != SELECT_MERGE && change->selection != SELECT_TAKE_PROJECT;
}

static bool lies_in_what_is_left(const struct review *review, const char *path)
{
    AUTO_FREE char *dir = xstrdup(path);

    for (char *slash; (slash = strrchr(dir, '/'));) {
        *slash = '\0';
        const struct change *above = change_find(&review->changes, dir);
        if (above)
            return is_left(above);
    }
    return false;
}

/* The host may yet put them back, and until then the changes that are left stay conflicts. */
static void list_awaited_origins(const struct review *review, struct strvec *paths)
{
    VEC_EACH (const struct change *, change, &review->changes) {
        const struct touched_path *touched = change->touched;
        if (is_left(change) && (touched->origin_lost || touched->is_backup) && touched->from)
            vec_push(paths, touched->from);
    }
    strvec_sort(paths);
}

static void add_agreed(const struct review *review, struct buf *landed, struct buf *yielded)
{
    AUTO_VEC struct strvec awaited = {0};

    list_awaited_origins(review, &awaited);
    VEC_EACH (const struct change *, agreed, &review->already_merged) {
        if (strvec_has(&awaited, agreed->path))
            continue;
        if (!agreed->stays)
            add(landed,
                (struct update_step){agreed->path, .entry = stat_data_of(&agreed->project)});
        else if (agreed->selection == SELECT_MERGE && !lies_in_what_is_left(review, agreed->path))
            add(yielded, (struct update_step){.path = agreed->path});
    }
}

static const char *own(struct strvec *names, char *name)
{
    vec_push(names, name);
    return name;
}

static int hand_over(const struct merge_plan *plan)
{
    AUTO_BUF struct buf landed = {0};
    AUTO_BUF struct buf yielded = {0};
    AUTO_OWNED struct strvec names = {0};

    VEC_EACH (const struct merged_change *, merged_change, &plan->merged_changes) {
        /* What the project had already is settled below, where the review is at hand. */
        if (merged_change->change && merged_change->change->is_already_merged)
            continue;
        struct update_step step = describe(merged_change);
        step.is_unchanged = plan->review && plan->review->is_final;
        if (!plan->no_undo && !merged_change->version_file)
            step.keep_as = own(&names, undo_version_path(plan, merged_change_at));
        add(merged_change->step ? &landed : &yielded, step);
    }
    if (plan->review)
        add_agreed(plan->review, &landed, &yielded);
    int r = update_if_any(plan, UPDATE_POST_MERGE, &landed);
    return r < 0 ? r : update_if_any(plan, UPDATE_TAKE_PROJECT, &yielded);
}

/* A running session may have written to them since the review, so there they stay. */
static int drop_stale(const struct merge_plan *plan)
{
    AUTO_BUF struct buf list = {0};

    if (!plan->review || !plan->review->is_final)
        return 0;
    VEC_EACH (const struct change *, stale, &plan->review->rewritten_same)
        add(&list, (struct update_step){.path = stale->path});
    return update_if_any(plan, UPDATE_DISCARD, &list);
}

/* A file that was put back may have been written meanwhile, through a descriptor or another name.
 */
static void add_return(const struct merge_plan *undo, const struct step *step, struct buf *moved)
{
    struct stat_data was = step->original;

    if (step->action == ACTION_CHMOD) {
        was = step->before;
        was.mode = step->mode;
    }
    if (!S_ISREG(was.mode) ||
        (was.size == step->after.size && same_time(was.mtime, step->after.mtime)))
        add_move(undo, step->path, &was, step->after, moved);
}

/* The folder goes first: it holds links to what has come back, so its removal moves their ctime. */
static int settle_undone(const struct merge_plan *undo)
{
    AUTO_BUF struct buf moved = {0};
    int r = merge_log_remove_dir(undo);

    if (r < 0)
        return fail_errno(r, "cannot forget the merge in %s", undo->session->dir);
    VEC_EACH (const struct step *, step, &undo->steps)
        add_return(undo, step, &moved);
    return follow(undo, &moved);
}

int update_session_applied(struct merge_plan *plan)
{
    if (plan->is_undo)
        return settle_undone(plan);
    /* On a full disk the first may fail, and the second make room. */
    int followed = follow_other_names(plan);
    int r = hand_over(plan);
    if (r == 0)
        r = drop_stale(plan);
    return r < 0 ? r : followed;
}

static int hand_over_again(const struct merge_plan *undo)
{
    AUTO_MERGE_PLAN struct merge_plan merge = {0};
    int r = merge_log_load_merge(undo->session, undo->number, &merge);

    if (r < 0)
        return r;
    VEC_EACH (struct step *, step, &merge.steps) {
        r = step->after.mode ? step_refresh_applied(merge.project_fd, step) : 0;
        if (r < 0)
            return fail_errno(r, "cannot read %s in the project", step->path);
    }
    r = hand_over(&merge);
    return r < 0 ? r : merge_plan_sync_session(&merge);
}

int update_session_rolled_back(struct merge_plan *plan)
{
    AUTO_BUF struct buf moved = {0};

    VEC_EACH (const struct step *, step, &plan->steps) {
        if (step->was_taken && !step->taken && *step->path)
            add_move(plan, step->path, &step->before, step->before, &moved);
    }
    int r = remember(plan, &moved);
    if (r == 0)
        r = update(plan, UPDATE_REFRESH_STAT, &moved);
    return r == 0 && plan->is_undo ? hand_over_again(plan) : r;
}
