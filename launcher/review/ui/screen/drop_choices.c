/* Drops the chosen files and lines from the session, once the trash has each whole file. */
#include "lib/alloc.h"
#include "lib/log.h"
#include "review/changes/conflicts/content_merge.h"
#include "review/trash/discard_work.h"
#include "review/trash/trash.h"
#include "review/ui/screen/apply_choices.h"

static bool has_text(const struct review *review, const struct change *change, enum version version,
                     const struct buf *text)
{
    AUTO_BUF struct buf now = {0};

    return content_merge_read_text(review->changeset, change, version, &now) &&
           buf_equal(&now, text);
}

static bool is_as_shown(const struct review *review, const struct change *change,
                        const struct outcome *outcome)
{
    if (outcome->rest_mode)
        return has_text(review, change, VERSION_VIEW, &outcome->view);
    return stamp_of_view(change) == stamp_of_view(outcome->file->change);
}

/* Once the taken lines are merged, the dropped ones may be all that is left of the change. */
static bool leaves_lines(const struct review *review, const struct change *change,
                         const struct outcome *outcome)
{
    return outcome->rest_mode && (outcome->rest_mode != change->touched->base.mode ||
                                  !has_text(review, change, VERSION_BASE, &outcome->rest));
}

/* A directory that came or went only with the files in it follows the last of them. */
static void add_implied_dirs(struct review *review, struct strvec *paths)
{
    const struct change_vec *changes = &review->changes;

    VEC_EACH (struct change *, change, changes) {
        if (change_is_implied(change) && !change_is_listed(change))
            change->selection = SELECT_MERGE;
    }
    for (size_t i = changes->count; i-- > 0;) {
        const struct change *change = changes->items[i];
        if (change->selection != SELECT_MERGE && change->parent)
            change->parent->selection = SELECT_SKIP;
        else if (change->selection == SELECT_MERGE && change_is_implied(change))
            vec_push(paths, xstrdup(change->path));
    }
    strvec_sort_unique(paths);
}

static int drop_files(struct review *review, struct strvec *paths)
{
    if (paths->count == 0)
        return 0;
    discard_select(review, paths);
    VEC_EACH (const struct change *, change, &review->changes) {
        if (change->selection == SELECT_MERGE && change_is_listed(change) && !change->database &&
            !strvec_has(paths, change->path))
            return fail(-EINVAL, "%s would go with what is dropped; drop it too, or merge it first",
                        change->path);
    }
    add_implied_dirs(review, paths);
    int r = trash_selected(review, paths);
    return r < 0 ? r : discard_selected(review, paths);
}

static int drop_lines(struct session *session, const struct outcome_vec *outcomes,
                      const struct strvec *paths)
{
    AUTO_REVIEW struct review review = {0};
    int r = paths->count > 0 ? review_quick(session, &review) ?: trash_changes(&review, paths) : 0;

    for (size_t i = 0; r >= 0 && i < paths->count; i++) {
        const struct outcome *outcome = vec_find_by(outcomes, path, paths->items[i]);
        r = discard_lines(session, outcome->file->change, &outcome->view, &outcome->rest,
                          outcome->rest_mode);
    }
    return r < 0 ? r : 0;
}

int outcomes_drop(struct session *session, const struct outcome_vec *outcomes, size_t *count)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_OWNED struct strvec whole = {0};
    AUTO_OWNED struct strvec in_part = {0};

    VEC_EACH (const struct outcome *, outcome, outcomes) {
        int r = outcome->drops && !review.changeset ? review_full(session, &review) : 0;
        if (r < 0)
            return r;
        const struct change *change = change_find(&review.changes, outcome->path);
        if (!outcome->drops || !change)
            continue;
        if (!is_as_shown(&review, change, outcome))
            return fail(-ESTALE, "%s has changed since it was shown, so nothing was dropped",
                        change->path);
        vec_push(leaves_lines(&review, change, outcome) ? &in_part : &whole, xstrdup(change->path));
    }
    size_t files = whole.count;
    int r = drop_files(&review, &whole);
    if (r < 0)
        return r;
    *count = files;
    review_clear(&review);
    r = drop_lines(session, outcomes, &in_part);
    *count += r == 0 ? in_part.count : 0;
    return r;
}
