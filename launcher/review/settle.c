#include "review/settle.h"

#include "base/log.h"
#include "layer/amend.h"
#include "review/history.h"

static void add(struct buf *list, const char *path, struct identity landed)
{
    buf_add(list, &(struct amend_step){path, landed}, sizeof(struct amend_step));
}

static int amend(const struct merge_plan *plan, enum amendment amendment, const struct buf *list)
{
    size_t count = list->length / sizeof(struct amend_step);

    return count ? session_amend(plan->review->session, amendment, (void *)list->data, count) : 0;
}

int settle_release(const struct merge_plan *plan)
{
    AUTO_BUF struct buf list = {0};

    VEC_EACH (const struct step *, step, &plan->steps) {
        if (step->action == ACTION_REMOVE || step->action == ACTION_REPLACE)
            add(&list, step->path, (struct identity){0});
    }
    return amend(plan, AMEND_RELEASE, &list);
}

static void remember(const struct merge_plan *plan)
{
    AUTO_BUF struct buf marks = {0};

    VEC_EACH (const struct step *, step, &plan->steps) {
        if (step->after.mode)
            history_mark(&marks, &step->after);
    }
    if (marks.length > 0 && history_append(plan->review->session, &marks) < 0)
        log_warning("cannot record this merge; a later one may take it for an edit of yours");
}

int settle_landed(const struct merge_plan *plan)
{
    AUTO_BUF struct buf list = {0};

    VEC_EACH (const struct step *, step, &plan->steps) {
        /* Where one type gives way to another, the step that brings the new one speaks. */
        if (step->change && step->mode == step->change->mode)
            add(&list, step->path, step->after);
    }
    VEC_EACH (const struct change *, agreed, &plan->review->agreed)
        add(&list, agreed->path, identity_of(&agreed->host));
    remember(plan);
    return amend(plan, AMEND_SETTLE, &list);
}

int settle_restored(const struct merge_plan *plan)
{
    AUTO_BUF struct buf list = {0};

    VEC_EACH (const struct step *, step, &plan->steps) {
        if (step->after.mode && !S_ISDIR(step->after.mode))
            add(&list, step->path, step->after);
    }
    remember(plan);
    return amend(plan, AMEND_SETTLE, &list);
}
