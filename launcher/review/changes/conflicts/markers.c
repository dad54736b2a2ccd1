#include "review/changes/conflicts/markers.h"

#include "review/changes/conflicts/content_merge.h"

/* A file that was renamed, or that both sides added, has a base from its update on. */
static bool may_have_markers(const struct change *change)
{
    return S_ISREG(change->mode) && !change->touched->data_in_lower &&
           (change->kind == CHANGE_MODIFIED || change->kind == CHANGE_RENAMED);
}

static size_t count_in(struct changeset *changeset, const struct change *change,
                       enum version version)
{
    AUTO_BUF struct buf text = {0};

    return content_merge_read_text(changeset, change, version, &text) ? merge3_count_markers(&text)
                                                                      : 0;
}

bool markers_are_left(struct changeset *changeset, struct change *change)
{
    if (!may_have_markers(change))
        return false;
    size_t count = change->merged_text ? merge3_count_markers(&change->merged_text->session_text)
                                       : count_in(changeset, change, VERSION_VIEW);
    return count > 0 && count > count_in(changeset, change_old_end(change), VERSION_BASE);
}

bool markers_can_resolve(struct changeset *changeset, struct change *change,
                         enum conflict_strategy strategy)
{
    AUTO_BUF struct buf text = {0};

    if (strategy == STRATEGY_NONE || strategy == STRATEGY_MARKERS)
        return strategy == STRATEGY_MARKERS;
    /* The markers of the project's own text are not the session's to settle. */
    return count_in(changeset, change_old_end(change), VERSION_BASE) == 0 &&
           content_merge_read_text(changeset, change, VERSION_VIEW, &text) &&
           merge3_take_side(&text, strategy);
}

static bool resolve(struct changeset *changeset, struct change *change,
                    enum conflict_strategy strategy)
{
    AUTO_VEC struct change_vec only = {0};

    if (!markers_can_resolve(changeset, change, strategy) ||
        !content_merge_start(changeset, change))
        return false;
    vec_push(&only, change);
    content_merge_run(changeset, &only, strategy);
    change->merged_text->has_markers = strategy == STRATEGY_MARKERS;
    return strategy == STRATEGY_MARKERS || merge3_take_side(&change->merged_text->result, strategy);
}

void markers_resolve(struct changeset *changeset, const struct change_vec *changes,
                     enum conflict_strategy strategy)
{
    VEC_EACH (struct change *, change, changes) {
        if (!change_listed_conflict(change) && change->selection != SELECT_TAKE_PROJECT &&
            markers_are_left(changeset, change) && !resolve(changeset, change, strategy))
            change->conflict = CONFLICT_MARKERS;
    }
}
