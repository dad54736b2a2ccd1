#include "review/merge/update_session.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "review/changes/host_edits.h"
#include "review/changes/tree_reader.h"
#include "review/merge/durability.h"
#include "review/merge/merge_log.h"
#include "review/merge/step.h"
#include "review/merge/undo_files.h"

#include <string.h>

static void add(struct buf *list, struct amend_step step)
{
    buf_add(list, &step, sizeof step);
}

static int amend(const struct merge_plan *plan, enum amendment amendment, const struct buf *list)
{
    return session_amend(plan->session, amendment, (void *)list->data,
                         list->length / sizeof(struct amend_step));
}

static int amend_if_any(const struct merge_plan *plan, enum amendment amendment,
                        const struct buf *list)
{
    return list->length > 0 ? amend(plan, amendment, list) : 0;
}

static struct amend_step describe(const struct handover *handover)
{
    return (struct amend_step){
        .path = handover->path,
        .entry = handover->step ? handover->step->after : (struct identity){0},
        .base = handover->base,
        .base_file = handover->base_file,
        .version = {handover->mode, handover->version_file},
        .from = handover->from,
        .hold = handover->hold,
        .remake = handover->remake,
        .is_cut_short = handover->is_cut_short,
    };
}

/* Also with no path: a renamed directory must stop showing what is added under its old name. */
static int release(const struct merge_plan *plan)
{
    AUTO_BUF struct buf list = {0};

    if (plan->review->is_final && !plan->review->snapshot->has_moves)
        return 0;
    VEC_EACH (const struct handover *, handover, &plan->handovers) {
        if (handover->step && handover->step->spare)
            add(&list, (struct amend_step){.path = handover->path});
    }
    return amend(plan, AMEND_RELEASE, &list);
}

static int reclaim(const struct merge_plan *undo)
{
    AUTO_VEC struct vec origins = {0};
    AUTO_BUF struct buf list = {0};

    VEC_EACH (const struct handover *, handover, &undo->reclaims) {
        if (handover->from)
            vec_push(&origins, handover->from);
    }
    vec_sort_strings(&origins);
    VEC_EACH (const struct handover *, handover, &undo->reclaims) {
        struct amend_step step = describe(handover);
        step.base_has_moved = vec_has_string(&origins, handover->path);
        add(&list, step);
    }
    return amend(undo, AMEND_RECLAIM, &list);
}

int settle_prepare(const struct merge_plan *plan)
{
    return plan->is_undo ? reclaim(plan) : release(plan);
}

static void mark_quiet_dirs(const struct merge_plan *plan, struct buf *marks)
{
    VEC_EACH (const char *, dir, &plan->quiet_dirs) {
        struct stat st;
        host_stat(plan->project_fd, dir, &st);
        struct identity identity = identity_of(&st);
        if (S_ISDIR(identity.mode))
            history_mark(marks, &identity);
    }
}

/* What lands carries on any edit of the host's, which the session must not revert unnoticed. */
static bool holds_hosts_work(struct history *history, const struct step *step)
{
    const struct change *change = step->change;

    if (S_ISDIR(step->mode))
        return false;
    /* A plan that was read from its record cannot tell where a new file came from. */
    if (!change)
        return history_blames_host(history, &step->before);
    const struct change *old = change->origin ?: change;
    bool has_hosts_bytes = change->blend || change->delta->borrowed;
    struct identity seen = has_hosts_bytes ? identity_of(&old->host) : old->delta->base;
    return !old->host_is_base && history_blames_host(history, &seen);
}

static bool had_users_work(const struct change *change)
{
    bool host_moved_on = change->host.st_mode && !change->host_is_base &&
                         !identity_matches(&change->delta->base, &change->host);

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

    return step->taken && change && S_ISREG(change->delta->base.mode) && S_ISREG(change->mode) &&
           change->mode != change->delta->base.mode;
}

/* `moved` has an amend_step for each entry that has merely been moved about. */
static int remember(const struct merge_plan *plan, const struct buf *moved)
{
    const struct amend_step *moves = (void *)moved->data;
    AUTO_HISTORY struct history history = {.session = plan->session};
    AUTO_BUF struct buf marks = {0};

    VEC_EACH (const struct step *, step, &plan->steps) {
        if (step->taken && step->after.mode && !step->original.mode &&
            !holds_hosts_work(&history, step))
            history_mark(&marks, &step->after);
        if (leaves_own_work(step))
            history_mark_own(&marks, step->path, &step->after);
        if (leaves_own_mode(step))
            history_mark_own(&marks, step->path, &(struct identity){.mode = step->mode});
    }
    for (size_t i = 0; i < moved->length / sizeof *moves; i++) {
        if (!history_blames_host(&history, &moves[i].base))
            history_mark(&marks, &moves[i].entry);
    }
    mark_quiet_dirs(plan, &marks);
    int r = marks.length > 0 ? history_append(history.session, &marks) : 0;
    return r < 0 ? fail_errno(r, "cannot update session %s", plan->session->name) : 0;
}

/* `is` may be older than the entry's last move. */
static void add_move(const struct merge_plan *plan, const char *path, const struct identity *was,
                     struct identity is, struct buf *moved)
{
    if (was->mode && step_follow(plan->project_fd, path, &is) == 0)
        add(moved, (struct amend_step){.path = path, .base = *was, .entry = is});
}

static int follow(const struct merge_plan *plan, const struct buf *moved)
{
    int r = remember(plan, moved);

    return r < 0 ? r : amend_if_any(plan, AMEND_FOLLOW, moved);
}

/* The changes that remain must not take a ctime that the merge has moved for a host's edit. */
static int follow_other_names(const struct merge_plan *plan)
{
    AUTO_BUF struct buf moved = {0};

    VEC_EACH (struct step *, step, &plan->steps) {
        keep_look(plan, step);
        if (step->survivor.mode)
            add(&moved, (struct amend_step){
                            .path = step->path, .base = step->before, .entry = step->survivor});
    }
    return follow(plan, &moved);
}

static bool is_left(const struct change *change)
{
    return change->fate != FATE_TAKEN && change->fate != FATE_YIELDED;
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
static void list_awaited_origins(const struct review *review, struct vec *paths)
{
    VEC_EACH (const struct change *, change, &review->changes) {
        const struct delta *delta = change->delta;
        if (is_left(change) && (delta->origin_lost || delta->is_backup) && delta->from)
            vec_push(paths, delta->from);
    }
    vec_sort_strings(paths);
}

static void add_agreed(const struct review *review, struct buf *landed, struct buf *yielded)
{
    AUTO_VEC struct vec awaited = {0};

    list_awaited_origins(review, &awaited);
    VEC_EACH (const struct change *, agreed, &review->agreed) {
        if (vec_has_string(&awaited, agreed->path))
            continue;
        if (!agreed->stays)
            add(landed, (struct amend_step){agreed->path, .entry = identity_of(&agreed->host)});
        else if (agreed->fate == FATE_TAKEN && !lies_in_what_is_left(review, agreed->path))
            add(yielded, (struct amend_step){.path = agreed->path});
    }
}

static const char *own(struct vec *names, char *name)
{
    vec_push(names, name);
    return name;
}

static int hand_over(const struct merge_plan *plan)
{
    AUTO_BUF struct buf landed = {0};
    AUTO_BUF struct buf yielded = {0};
    AUTO_STRINGS struct vec names = {0};

    VEC_EACH (const struct handover *, handover, &plan->handovers) {
        /* What the project had already is settled below, where the review is at hand. */
        if (handover->change && handover->change->is_agreed)
            continue;
        struct amend_step step = describe(handover);
        step.is_unchanged = plan->review && plan->review->is_final;
        if (!plan->forgoes_undo && !handover->version_file)
            step.keep_as = own(&names, keep_version_path(plan, handover_at));
        add(handover->step ? &landed : &yielded, step);
    }
    if (plan->review)
        add_agreed(plan->review, &landed, &yielded);
    int r = amend_if_any(plan, AMEND_SETTLE, &landed);
    return r < 0 ? r : amend_if_any(plan, AMEND_YIELD, &yielded);
}

/* A running session may have written to them since the review, so there they stay. */
static int drop_stale(const struct merge_plan *plan)
{
    AUTO_BUF struct buf list = {0};

    if (!plan->review || !plan->review->is_final)
        return 0;
    VEC_EACH (const struct change *, stale, &plan->review->stale)
        add(&list, (struct amend_step){.path = stale->path});
    return amend_if_any(plan, AMEND_DISCARD, &list);
}

/* A file that was put back may have been written meanwhile, through a descriptor or another name.
 */
static void add_return(const struct merge_plan *undo, const struct step *step, struct buf *moved)
{
    struct identity was = step->original;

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
    int r = record_drop_folder(undo);

    if (r < 0)
        return fail_errno(r, "cannot forget the merge in %s", undo->session->dir);
    VEC_EACH (const struct step *, step, &undo->steps)
        add_return(undo, step, &moved);
    return follow(undo, &moved);
}

int settle_landed(struct merge_plan *plan)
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
    int r = record_load_merge(undo->session, undo->number, &merge);

    if (r < 0)
        return r;
    VEC_EACH (struct step *, step, &merge.steps) {
        r = step->after.mode ? step_follow_landed(merge.project_fd, step) : 0;
        if (r < 0)
            return fail_errno(r, "cannot read %s in the project", step->path);
    }
    r = hand_over(&merge);
    return r < 0 ? r : merge_plan_sync_session(&merge);
}

int settle_restored(struct merge_plan *plan)
{
    AUTO_BUF struct buf moved = {0};

    VEC_EACH (const struct step *, step, &plan->steps) {
        if (step->was_taken && !step->taken && *step->path)
            add_move(plan, step->path, &step->before, step->before, &moved);
    }
    int r = remember(plan, &moved);
    if (r == 0)
        r = amend(plan, AMEND_FOLLOW, &moved);
    return r == 0 && plan->is_undo ? hand_over_again(plan) : r;
}
