#include "review/ui/interactive/interactive.h"

#include "lib/log.h"
#include "review/changes/conflicts/content_merge.h"
#include "review/changes/select.h"
#include "review/ui/interactive/file_hunks.h"
#include "review/ui/status_list.h"

#include <string.h>

int interactive_ask(struct review *review)
{
    AUTO_VEC struct change_vec changes = {0};
    AUTO_FILE_HUNKS struct file_hunks_vec files = {0};
    bool goes_on = true;

    status_list_of_selection(review, SELECT_MERGE, &changes);
    int r = file_hunks_make_all(review->changeset, &changes, &files);
    if (r < 0)
        return r;
    VEC_EACH (struct file_hunks *, file, &files) {
        goes_on = goes_on && prompt_for_hunks(file, review->session->project);
        if (!file_hunks_apply_answers(file))
            file->change->selection = SELECT_SKIP;
    }
    return 0;
}

static bool same_base(struct change *shown, struct change *change)
{
    const struct change *then = change_old_end(shown);
    const struct change *now = change_old_end(change);

    return strcmp(then->path, now->path) == 0 &&
           same_stat_data(&then->touched->base, &now->touched->base);
}

/* A metacopy follows the project's file, whose edits are not in question. */
static bool same_view(const struct change *shown, const struct change *change)
{
    const struct touched_path *then = shown->touched;
    const struct touched_path *now = change->touched;

    if (shown->mode != change->mode || then->data_in_lower != now->data_in_lower ||
        strcmp(then->from ?: "", now->from ?: "") != 0)
        return false;
    if (S_ISLNK(change->mode))
        return strcmp(shown->target, change->target) == 0;
    struct stat_data identity = stat_data_of(&then->now);
    return !S_ISREG(change->mode) || now->data_in_lower || stat_data_matches(&identity, &now->now);
}

/* Puts the text and the mode that were accepted in place of the view's. */
static void use_accepted(struct merged_text *merged_text, struct merged_text *accepted)
{
    const struct buf view = merged_text->session_text;

    merged_text->is_partial = accepted->session_mode != merged_text->session_mode ||
                              !buf_equal(&accepted->session_text, &view);
    merged_text->session_text = accepted->session_text;
    merged_text->session_mode = accepted->session_mode;
    merged_text->mode = 0;
    accepted->session_text = view;
}

static bool carry_over(struct change *shown, struct review *fresh)
{
    struct change *change = change_find(&fresh->changes, shown->path);

    if (!change || change->selection != SELECT_MERGE || !same_base(shown, change))
        return false;
    if (!shown->merged_text)
        return same_view(shown, change);
    if (!content_merge_start(fresh->changeset, change))
        return false;
    use_accepted(change->merged_text, shown->merged_text);
    return true;
}

void interactive_carry_over(struct review *asked, struct review *fresh, struct change_vec *declined)
{
    AUTO_VEC struct change_vec accepted = {0};
    AUTO_VEC struct change_vec offered = {0};

    status_list_of_selection(asked, SELECT_MERGE, &accepted);
    VEC_EACH (struct change *, shown, &accepted) {
        if (carry_over(shown, fresh))
            continue;
        AUTO_FREE char *name = status_list_name(shown);
        log_warning("%s is left out: it is no longer the change that was shown", name);
        shown->selection = SELECT_SKIP;
    }
    status_list_of_selection(fresh, SELECT_MERGE, &offered);
    VEC_EACH (struct change *, change, &offered) {
        const struct change *shown = change_find(&asked->changes, change->path);
        if (!shown || shown->selection != SELECT_MERGE || !change_is_listed(shown))
            vec_push(declined, change);
    }
    select_decline(fresh, declined);
}
