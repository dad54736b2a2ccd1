#include "review/ui/interactive/interactive.h"

#include "lib/log.h"
#include "review/changes/content_merge.h"
#include "review/changes/select.h"
#include "review/ui/interactive/prompt.h"
#include "review/ui/status_list.h"

#include <string.h>

int pick_ask(struct review *review)
{
    AUTO_VEC struct vec changes = {0};
    AUTO_SHEETS struct vec sheets = {0};
    bool goes_on = true;

    listing_of_fate(review, FATE_TAKEN, &changes);
    int r = sheets_make(review->snapshot, &changes, &sheets);
    if (r < 0)
        return r;
    VEC_EACH (struct sheet *, sheet, &sheets) {
        goes_on = goes_on && ask_about(sheet, review->session->project);
        if (!sheet_conclude(sheet))
            sheet->change->fate = FATE_LEFT;
    }
    return 0;
}

static bool same_base(struct change *shown, struct change *change)
{
    const struct change *then = change_old_end(shown);
    const struct change *now = change_old_end(change);

    return strcmp(then->path, now->path) == 0 &&
           same_identity(&then->delta->base, &now->delta->base);
}

/* A borrowed file follows the host, whose edits are not in question. */
static bool same_view(const struct change *shown, const struct change *change)
{
    const struct delta *then = shown->delta;
    const struct delta *now = change->delta;

    if (shown->mode != change->mode || then->borrowed != now->borrowed ||
        strcmp(then->from ?: "", now->from ?: "") != 0)
        return false;
    if (S_ISLNK(change->mode))
        return strcmp(shown->target, change->target) == 0;
    struct identity identity = identity_of(&then->now);
    return !S_ISREG(change->mode) || now->borrowed || identity_matches(&identity, &now->now);
}

static void take_instead(struct blend *blend, struct blend *accepted)
{
    const struct buf view = blend->taken;

    blend->is_partial =
        accepted->taken_mode != blend->taken_mode || accepted->taken.length != view.length ||
        (view.length > 0 && memcmp(accepted->taken.data, view.data, view.length) != 0);
    blend->taken = accepted->taken;
    blend->taken_mode = accepted->taken_mode;
    blend->mode = 0;
    accepted->taken = view;
}

static bool carry_over(struct change *shown, struct review *fresh)
{
    struct change *change = change_find(&fresh->changes, shown->path);

    if (!change || change->fate != FATE_TAKEN || !same_base(shown, change))
        return false;
    if (!shown->blend)
        return same_view(shown, change);
    if (!combine_start(fresh->snapshot, change))
        return false;
    take_instead(change->blend, shown->blend);
    return true;
}

void pick_carry_over(struct review *asked, struct review *fresh, struct vec *declined)
{
    AUTO_VEC struct vec accepted = {0};
    AUTO_VEC struct vec offered = {0};

    listing_of_fate(asked, FATE_TAKEN, &accepted);
    VEC_EACH (struct change *, shown, &accepted) {
        if (carry_over(shown, fresh))
            continue;
        AUTO_FREE char *name = listing_name(shown);
        log_warning("%s is left out: it is no longer the change that was shown", name);
        shown->fate = FATE_LEFT;
    }
    listing_of_fate(fresh, FATE_TAKEN, &offered);
    VEC_EACH (struct change *, change, &offered) {
        const struct change *shown = change_find(&asked->changes, change->path);
        if (!shown || shown->fate != FATE_TAKEN || !change_is_listed(shown))
            vec_push(declined, change);
    }
    select_decline(fresh, declined);
}
