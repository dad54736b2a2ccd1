#include "review/merge/update_session.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/pin/pin.h"
#include "review/changes/content.h"
#include "review/changes/users_work/project_edits.h"
#include "review/merge/merge_log.h"
#include "review/merge/step.h"
#include "review/merge/undo_files.h"

/* A list of updates is an array of struct update_step in a buffer. */
static void add_update(struct buf *list, struct update_step step)
{
    buf_add(list, &step, sizeof step);
}

/* For each step of an update: about how many units of the bar (progress_bar.h) it takes. */
static const uint64_t UNITS[UPDATE_OPS] = {
    [UPDATE_PRE_MERGE] = 1,
    [UPDATE_POST_MERGE] = 2,
    [UPDATE_PRE_UNDO] = 6,
};

uint64_t update_session_units(const struct merge_plan *plan)
{
    if (plan->is_undo)
        return plan->unmerges.count * UNITS[UPDATE_PRE_UNDO];
    bool prepares = !plan->review->is_final || plan->review->changeset->has_moves;
    return plan->merged_changes.count *
           (UNITS[UPDATE_POST_MERGE] + (prepares ? UNITS[UPDATE_PRE_MERGE] : 0));
}

/* The part of the bar that stands for one update. */
struct bar_share {
    struct progress_bar *bar;
    uint64_t units;
    uint64_t added;
};

static void advance_bar(void *context, size_t done, size_t total)
{
    struct bar_share *share = context;
    uint64_t units = share->units * done / total;

    progress_bar_add(share->bar, units - share->added);
    share->added = units;
}

static int send_updates(const struct merge_plan *plan, enum update_op op, const struct buf *list)
{
    size_t count = list->length / sizeof(struct update_step);
    struct bar_share share = {plan->bar, .units = count * UNITS[op]};
    const struct update_request request = {op, (void *)list->data, count,
                                           .on_progress = advance_bar, .context = &share};
    int r = session_send_update(plan->session, &request);

    advance_bar(&share, 1, 1);
    return r;
}

static int send_any_updates(const struct merge_plan *plan, enum update_op op,
                            const struct buf *list)
{
    return list->length > 0 ? send_updates(plan, op, list) : 0;
}

static struct update_step update_of(const struct merged_change *merged)
{
    return (struct update_step){
        .path = merged->path,
        .entry = merged->step ? merged->step->after : (struct stat_data){0},
        .base = merged->base,
        .base_file = merged->base_file,
        .version = {merged->mode, merged->version_file},
        .from = merged->from,
        .unmerge = merged->unmerge,
        .remake = merged->remake,
        .is_cut_short = merged->is_cut_short,
        .is_carried = merged->was_carried,
    };
}

/*
 * A running session needs its copy, or its view would lack the file for a moment. Any session needs
 * that of a file which it will not be shown in the project.
 */
static bool may_go_uncopied(const struct review *review, const struct change *change)
{
    return review->is_final && change && change->carried_with && !change->may_be_hidden &&
           change->selection == SELECT_MERGE && change->touched->data_in_lower;
}

/*
 * The update is sent even with no path, since a renamed directory must stop showing what is added
 * under its old name.
 */
static int before_merge(const struct merge_plan *plan)
{
    AUTO_BUF struct buf list = {0};
    AUTO_OWNED struct strvec names = {0};

    if (plan->review->is_final && !plan->review->changeset->has_moves)
        return 0;
    VEC_EACH (const struct merged_change *, merged, &plan->merged_changes) {
        const struct change *change = merged->change;
        struct update_step step = {.path = merged->path};
        if (!merged->step || !(merged->step->temp_path || merged->step->is_carried) ||
            may_go_uncopied(plan->review, change->carried_with))
            continue;
        if (may_go_uncopied(plan->review, change)) {
            step =
                (struct update_step){merged->from, .base = merged->step->after, .is_carried = true};
            if (!plan->no_undo) {
                vec_push(&names, undo_version_path(plan, merged_at));
                step.keep_as = names.items[names.count - 1];
            }
        }
        add_update(&list, step);
    }
    return send_updates(plan, UPDATE_PRE_MERGE, &list);
}

static int before_undo(const struct merge_plan *undo)
{
    AUTO_VEC struct strvec origins = {0};
    AUTO_BUF struct buf list = {0};

    VEC_EACH (const struct merged_change *, merged, &undo->unmerges) {
        if (merged->from)
            vec_push(&origins, merged->from);
    }
    strvec_sort(&origins);
    VEC_EACH (const struct merged_change *, merged, &undo->unmerges) {
        struct update_step step = update_of(merged);
        step.base_has_moved = strvec_has(&origins, merged->path);
        add_update(&list, step);
    }
    return send_updates(undo, UPDATE_PRE_UNDO, &list);
}

int update_session_before(const struct merge_plan *plan)
{
    return plan->is_undo ? before_undo(plan) : before_merge(plan);
}

/* Whether a new entry carries on an edit of the user's, which the session must not revert. */
static bool carries_users_edit(struct project_edits *edits, const struct step *step)
{
    const struct change *change = step->change;

    if (S_ISDIR(step->mode))
        return false;
    /* A plan that was loaded cannot tell where a new file came from. */
    if (!change)
        return project_edits_include(edits, &step->before);
    const struct change *old = change->origin ?: change;
    bool has_project_bytes = change->merged_text || change->touched->data_in_lower;
    struct stat_data seen = has_project_bytes ? stat_data_of(&old->project) : old->touched->base;
    return !old->project_is_base && project_edits_include(edits, &seen);
}

static bool had_users_work(const struct change *change)
{
    bool was_edited = change->project.st_mode && !change->project_is_base &&
                      !stat_data_matches(&change->touched->base, &change->project);

    return change->base_holds_users_work || was_edited;
}

static bool leaves_own_work(const struct step *step)
{
    const struct change *change = step->change;

    if (!change || S_ISDIR(step->mode) || change->selection != SELECT_MERGE)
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

/* A directory that the user has moved during the session must still show that. */
static void mark_moved_dir(const struct merge_plan *plan, const struct step *step,
                           struct project_edits *edits, struct buf *marks)
{
    struct stat_data dir = step_installs(step) ? step->after : step->before;
    const char *path = step->taken == step_installs(step) ? step->path : step->temp_path;

    if ((same_time(dir.ctime, dir.mtime) || !project_edits_include(edits, &dir)) &&
        refresh_stat_data(plan->project_fd, path, &dir) == 0)
        merge_marks_add(marks, &dir);
}

/*
 * Records which entries of the project the merge wrote, and not the user (project_edits.h). `moved`
 * has an update for each entry that the merge has merely moved about.
 */
static int write_merge_marks(const struct merge_plan *plan, const struct buf *moved)
{
    const struct update_step *moves = (void *)moved->data;
    AUTO_PROJECT_EDITS struct project_edits edits = {.session = plan->session};
    AUTO_BUF struct buf marks = {0};

    VEC_EACH (const struct step *, step, &plan->steps) {
        if (step->moves_dir)
            mark_moved_dir(plan, step, &edits, &marks);
        else if (step->taken && step->after.mode && !step->original.mode &&
                 !carries_users_edit(&edits, step))
            merge_marks_add(&marks, &step->after);
        if (step->taken && leaves_own_work(step))
            merge_marks_add_own(&marks, step->path, &step->after);
        if (leaves_own_mode(step))
            merge_marks_add_own(&marks, step->path, &(struct stat_data){.mode = step->mode});
    }
    VEC_EACH (const struct step *, step, &plan->carried) {
        if (plan->state == PLAN_APPLIED && leaves_own_work(step))
            merge_marks_add_own(&marks, step->path, &step->after);
    }
    for (size_t i = 0; i < moved->length / sizeof *moves; i++) {
        if (!project_edits_include(&edits, &moves[i].base))
            merge_marks_add(&marks, &moves[i].entry);
    }
    VEC_EACH (const char *, dir, &plan->unedited_dirs) {
        struct stat st;
        project_stat(plan->project_fd, dir, &st);
        struct stat_data entry = stat_data_of(&st);
        if (S_ISDIR(entry.mode))
            merge_marks_add(&marks, &entry);
    }
    int r = marks.length > 0 ? merge_marks_append(edits.session, &marks) : 0;
    return r < 0 ? fail_errno(r, "cannot update session %s", plan->session->name) : 0;
}

/* `is` may be older than the entry's last move. */
static void add_move(const struct merge_plan *plan, const char *path, const struct stat_data *was,
                     struct stat_data is, struct buf *moved)
{
    if (was->mode && refresh_stat_data(plan->project_fd, path, &is) == 0)
        add_update(moved, (struct update_step){.path = path, .base = *was, .entry = is});
}

static int refresh_moved(const struct merge_plan *plan, const struct buf *moved)
{
    int r = write_merge_marks(plan, moved);

    /* Files that were carried back get their bases by this update too. */
    if (r < 0 || (moved->length == 0 && !(plan->is_undo && plan->carried.count > 0)))
        return r;
    return send_updates(plan, UPDATE_REFRESH_STAT, moved);
}

static bool is_left_in_session(const struct change *change)
{
    return change->selection != SELECT_MERGE && change->selection != SELECT_TAKE_PROJECT;
}

static bool is_in_dir_left_in_session(const struct review *review, const char *path)
{
    AUTO_FREE char *dir = xstrdup(path);

    while (path_pop(dir) && *dir) {
        const struct change *above = change_find(&review->changes, dir);
        if (above)
            return is_left_in_session(above);
    }
    return false;
}

static void add_already_merged(const struct review *review, struct buf *in_project,
                               struct buf *given_up)
{
    AUTO_VEC struct strvec awaited = {0};

    /* The user may yet put back an original that is gone, and until then its changes stay
     * conflicts. */
    VEC_EACH (const struct change *, change, &review->changes) {
        const struct touched_path *touched = change->touched;
        if (is_left_in_session(change) && (touched->origin_lost || touched->is_backup) &&
            touched->from)
            vec_push(&awaited, touched->from);
    }
    strvec_sort(&awaited);
    VEC_EACH (const struct change *, change, &review->already_merged) {
        if (strvec_has(&awaited, change->path))
            continue;
        if (!change->stays)
            add_update(in_project,
                       (struct update_step){change->path, .entry = stat_data_of(&change->project)});
        else if (change->selection == SELECT_MERGE &&
                 !is_in_dir_left_in_session(review, change->path))
            add_update(given_up, (struct update_step){.path = change->path});
    }
}

static int drop_merged(const struct merge_plan *plan)
{
    AUTO_BUF struct buf in_project = {0};
    AUTO_BUF struct buf given_up = {0};
    AUTO_OWNED struct strvec names = {0};

    VEC_EACH (const struct merged_change *, merged, &plan->merged_changes) {
        /* add_already_merged() sees to what the project had already. */
        if (merged->change && merged->change->is_already_merged)
            continue;
        struct update_step step = update_of(merged);
        step.is_unchanged = merged->change && plan->review && plan->review->is_final &&
                            !is_left_in_session(merged->change);
        if (!plan->no_undo && !merged->version_file) {
            vec_push(&names, undo_version_path(plan, merged_at));
            step.keep_as = names.items[names.count - 1];
        }
        add_update(merged->step ? &in_project : &given_up, step);
    }
    /* A pinned view has yet to show the file that a change has followed to. */
    VEC_EACH (const struct step *, step, &plan->steps) {
        if (step->mode && !S_ISDIR(step->mode) && pin_exists(plan->session) &&
            !vec_find_by(&plan->merged_changes, path, step->path))
            add_update(&given_up, (struct update_step){.path = step->path});
    }
    if (plan->review)
        add_already_merged(plan->review, &in_project, &given_up);
    int r = send_any_updates(plan, UPDATE_POST_MERGE, &in_project);
    return r < 0 ? r : send_any_updates(plan, UPDATE_TAKE_PROJECT, &given_up);
}

/* merges/N has hard links to the restored files, so it goes first: that moves their ctime. */
static int after_undo(const struct merge_plan *undo)
{
    AUTO_BUF struct buf moved = {0};
    int r = merge_log_remove_dir(undo);

    if (r < 0)
        return fail_errno(r, "cannot forget the merge in %s", undo->session->dir);
    VEC_EACH (const struct step *, step, &undo->steps) {
        struct stat_data was = step->original;
        if (step->action == ACTION_CHMOD) {
            was = step->before;
            was.mode = step->mode;
        }
        /* A restored file may have been written meanwhile, through a descriptor or another link. */
        if (!S_ISREG(was.mode) ||
            (was.size == step->after.size && same_time(was.mtime, step->after.mtime)))
            add_move(undo, step->path, &was, step->after, &moved);
    }
    return refresh_moved(undo, &moved);
}

int update_session_applied(struct merge_plan *plan)
{
    AUTO_BUF struct buf moved = {0};
    AUTO_BUF struct buf rewritten = {0};

    if (plan->is_undo)
        return after_undo(plan);
    /* The changes that remain must not take a ctime that the merge has moved for a user's edit. */
    VEC_EACH (struct step *, step, &plan->steps) {
        undo_find_other_link(plan, step);
        if (step->other_link.mode)
            add_update(&moved, (struct update_step){step->path, .base = step->before,
                                                    .entry = step->other_link});
    }
    /* On a full disk the refresh may fail, and dropping the merged files then makes room. */
    int refreshed = refresh_moved(plan, &moved);
    int r = drop_merged(plan);
    if (r < 0)
        return r;
    /* A running session may have written to these files since the review, so it keeps them. */
    if (!plan->review || !plan->review->is_final)
        return refreshed;
    VEC_EACH (const struct change *, change, &plan->review->rewritten_same)
        add_update(&rewritten, (struct update_step){.path = change->path});
    r = send_any_updates(plan, UPDATE_DISCARD, &rewritten);
    return r < 0 ? r : refreshed;
}

/* After an undo that was rolled back, the merge stands, so the session drops its changes again. */
static int drop_merged_again(const struct merge_plan *undo)
{
    AUTO_MERGE_PLAN struct merge_plan merge = {0};
    int r = merge_log_load_merge(undo->session, undo->number, &merge);

    if (r < 0)
        return r;
    VEC_EACH (struct step *, step, &merge.steps) {
        r = step->after.mode ? step_refresh_after(merge.project_fd, step) : 0;
        if (r < 0)
            return fail_errno(r, "cannot read %s in the project", step->path);
    }
    r = drop_merged(&merge);
    return r < 0 ? r : merge_plan_sync_session(&merge);
}

int update_session_rolled_back(struct merge_plan *plan)
{
    AUTO_BUF struct buf moved = {0};

    VEC_EACH (const struct step *, step, &plan->steps) {
        if (step->was_taken && !step->taken && *step->path && !step->moves_dir)
            add_move(plan, step->path, &step->before, step->before, &moved);
    }
    int r = write_merge_marks(plan, &moved);
    if (r < 0)
        return r;
    r = send_updates(plan, UPDATE_REFRESH_STAT, &moved);
    if (r < 0)
        return r;
    return plan->is_undo ? drop_merged_again(plan) : 0;
}
