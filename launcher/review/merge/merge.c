#include "review/merge/merge.h"

#include "lib/alloc.h"
#include "review/changes/content.h"
#include "review/merge/apply.h"
#include "review/merge/parent_dirs.h"
#include "review/merge/update_session.h"

#include <string.h>

static mode_t landing_mode(const struct change *change)
{
    return change->blend ? change->blend->mode : change->mode;
}

static struct step *add_step(struct merge_plan *plan, enum action action,
                             const struct change *change)
{
    mode_t mode = action == ACTION_REMOVE ? 0 : landing_mode(change);
    struct step *step = merge_plan_add(plan, action, change->path, mode);

    step->change = change;
    if (action != ACTION_CREATE) {
        step->before = identity_of(&change->host);
        step->is_linked = !S_ISDIR(change->host.st_mode) && change->host.st_nlink > 1;
    }
    return step;
}

/* A chmod would reach the file's other names too, wherever they are. */
static bool takes_only_chmod(const struct change *change)
{
    if (change->kind != CHANGE_MODE || change->blend || change->host.st_nlink != 1)
        return false;
    return same_type(change->host.st_mode, change->mode);
}

/* Returns the step that leaves the path as it is to be, or NULL if there is nothing to do. */
static struct step *add_steps(struct merge_plan *plan, const struct change *change)
{
    mode_t host_mode = change->host.st_mode;
    struct step *last = NULL;

    if (S_ISDIR(host_mode) && S_ISDIR(change->mode))
        return add_step(plan, ACTION_OPEN, change);
    if (takes_only_chmod(change))
        return add_step(plan, ACTION_CHMOD, change);
    if (host_mode && change->mode && !S_ISDIR(host_mode) && !S_ISDIR(change->mode))
        return add_step(plan, ACTION_REPLACE, change);
    if (host_mode && !change->stays)
        last = add_step(plan, ACTION_REMOVE, change);
    return change->mode ? add_step(plan, ACTION_CREATE, change) : last;
}

static enum hold way_to_hold(const struct change *change, const struct step *step)
{
    if (!step)
        return change->delta->origin_lost ? HOLD_CONTENTS : HOLD_VERSION;
    if (change->blend)
        return change->blend->is_partial ? HOLD_CONTENTS : HOLD_VERSION;
    return content_is_untouched(change) ? HOLD_MODE : HOLD_CONTENTS;
}

/* A file that was only renamed has followed the host's edits, so all of those are in its base. */
static struct identity base_of(const struct change *change)
{
    const struct change *heir = change->successor;
    bool has_followed =
        change->fate == FATE_TAKEN && !change->mode && heir && heir->delta->borrowed;

    if (change->delta->is_unshown)
        return (struct identity){0};
    return has_followed ? identity_of(&change->host) : change->delta->base;
}

static void add_handover(struct merge_plan *plan, const struct change *change, struct step *step)
{
    struct handover *handover = xzalloc(sizeof *handover);

    *handover = (struct handover){
        .path = xstrdup(change->path),
        .from = change->origin ? xstrdup(change->origin->path) : NULL,
        .step = step,
        .hold = way_to_hold(change, step),
        .remake = change->delta->remake,
        .is_cut_short = change->delta->is_cut_short,
        .mode = step && change->blend ? change->blend->taken_mode : change->mode,
        .base = base_of(change),
        .change = change,
    };
    vec_push(&plan->handovers, handover);
}

static int compare_handovers(const void *a, const void *b)
{
    return strcmp((*(struct handover *const *)a)->path, (*(struct handover *const *)b)->path);
}

/* The project may have these from another session's merge, and lose them when that is undone. */
static void hand_over_agreed(struct merge_plan *plan)
{
    VEC_EACH (struct change *, change, &plan->review->agreed) {
        change->is_agreed =
            !change->stays && !change->conflict && review_is_own_work(plan->review, change);
        if (change->is_agreed)
            add_handover(plan, change, NULL);
    }
    vec_sort(&plan->handovers, compare_handovers);
}

int merge_plan_make(struct review *review, struct merge_plan *plan)
{
    int r = merge_plan_begin(review->session, plan);

    if (r < 0)
        return r;
    plan->review = review;
    VEC_EACH (const struct change *, change, &review->changes) {
        struct step *step = change->fate == FATE_TAKEN ? add_steps(plan, change) : NULL;
        /* A deleted directory that stays yields, so that the view shows what kept it. */
        if (step || change->fate == FATE_YIELDED || (change->fate == FATE_TAKEN && change->stays))
            add_handover(plan, change, step);
    }
    hand_over_agreed(plan);
    r = places_arrange(plan);
    return r < 0 ? r : review_check(review);
}

int merge_run(struct merge_plan *plan)
{
    /* With nothing to write, there is nothing to record or to undo either. */
    return plan->handovers.count > 0 ? land(plan) : settle_landed(plan);
}
