#include "review/changes/conflicts/resolve.h"

#include "lib/dir.h"
#include "review/changes/conflicts/content_merge.h"
#include "review/changes/conflicts/markers.h"
#include "review/changes/review_passes.h"
#include "review/changes/select.h"

/* Whether putting the view's entry in place of the project's removes only that one entry. */
static bool can_displace(const struct review *review, const struct change *change)
{
    mode_t project_mode = change->project.st_mode;

    if (!change->mode)
        return same_type(project_mode, change->touched->base.mode);
    if (!S_ISDIR(project_mode) || S_ISDIR(change->mode))
        return true;
    if (change_removes_dir(change))
        return !change->stays;
    AUTO_OWNED struct strvec names = {0};
    return list_dir(review->changeset->project_fd, change_project_path(change), &names) == 0 &&
           names.count == 0;
}

/* A directory has no contents of its own to lose, and the files written in it need it. */
static bool is_lost_dir(const struct change *change)
{
    return change->conflict == CONFLICT_ORIGIN_LOST && S_ISDIR(change->mode) &&
           !change->project.st_mode;
}

static bool session_can_win(const struct review *review, const struct change *change)
{
    switch (change->conflict) {
    case CONFLICT_NONE:
    case CONFLICT_PROJECT_DELETED:
    case CONFLICT_REVERTS:
    case CONFLICT_FILTERED:
    case CONFLICT_UNSEEN:
        return true;
    case CONFLICT_PROJECT_CHANGED:
    case CONFLICT_PROJECT_ADDED:
    case CONFLICT_PROJECT_MOVED:
    case CONFLICT_DATABASE:
        return can_displace(review, change);
    case CONFLICT_ORIGIN_LOST:
        return is_lost_dir(change) || (change->touched->is_backup && can_displace(review, change));
    case CONFLICT_PROJECT_FILLED:
    case CONFLICT_OBSTRUCTED:
    case CONFLICT_UNREADABLE:
    case CONFLICT_HIDDEN:
    case CONFLICT_MARKERS:
        break;
    }
    return false;
}

/* The session's work is not dropped in favor of something that nobody has seen. */
static bool project_can_win(const struct change *change)
{
    return change->conflict != CONFLICT_UNREADABLE;
}

static bool is_about_contents(enum conflict conflict)
{
    return conflict == CONFLICT_PROJECT_CHANGED || conflict == CONFLICT_PROJECT_ADDED ||
           conflict == CONFLICT_REVERTS || conflict == CONFLICT_FILTERED ||
           conflict == CONFLICT_UNSEEN;
}

static bool is_three_way(const struct change *change)
{
    return change->merged_text && change->merged_text->is_three_way;
}

/* Markers show two sides. A rename that is in conflict at both of its ends has three. */
static bool has_two_sides(struct change *change)
{
    const struct change *old = change_old_end(change);

    if (old != change && change->conflict && (old->conflict || is_three_way(change)))
        return false;
    return is_about_contents(change_listed_conflict(change));
}

bool resolve_can(const struct review *review, struct change *change,
                 enum conflict_strategy strategy)
{
    const struct change *old = change_old_end(change);
    const struct change *contested = change_contested_end(change);

    if (change->conflict == CONFLICT_MARKERS)
        return markers_can_resolve(review->changeset, change, strategy);
    if (strategy == STRATEGY_MARKERS)
        return has_two_sides(change) &&
               content_merge_has_text(review->changeset, contested, VERSION_PROJECT) &&
               content_merge_has_text(review->changeset, change, VERSION_VIEW) &&
               content_merge_modes(contested, change->mode, strategy);
    if (strategy == STRATEGY_PROJECT)
        return project_can_win(change) && project_can_win(old);
    return session_can_win(review, change) && session_can_win(review, old);
}

static void prefer_session(const struct review *review, const struct change_vec *selected)
{
    VEC_EACH (struct change *, change, selected) {
        if (!change->conflict || !session_can_win(review, change))
            continue;
        change->conflict = CONFLICT_NONE;
        /* What was a chmod has to make the entry anew. */
        if (change->kind == CHANGE_MODE && !same_type(change->mode, change->project.st_mode))
            change->kind = CHANGE_TYPE;
    }
}

/* Under a strategy, such a conflict means that git has failed: no reason to drop the whole file. */
static bool has_line_conflict(struct change *change)
{
    struct change *new_end = change->kind == CHANGE_DELETED ? change_other_end(change) : change;

    return new_end && is_three_way(new_end) && change->conflict == CONFLICT_PROJECT_CHANGED;
}

static void prefer_project(struct review *review, const struct change_vec *selected)
{
    VEC_EACH (struct change *, change, selected) {
        if (is_lost_dir(change) && change->holds_changes)
            change->conflict = CONFLICT_NONE;
        if (change->conflict && project_can_win(change) && !has_line_conflict(change))
            select_take_project(change);
    }
    select_follow_take_project(review);
}

/*
 * For a change that undoes a user's edit, --prefer decides about that edit alone, and the other
 * lines merge. Against its base, the session's text undoes the edit. Against the older base that it
 * derives from, it does not.
 */
static void merge_around_revert(const struct review *review, struct change *change,
                                enum conflict_strategy strategy)
{
    bool keeps_edit =
        strategy == STRATEGY_PROJECT && change->older_base.length > 0 && !change->merged_text;

    if (change->conflict != CONFLICT_REVERTS || change->kind != CHANGE_MODIFIED ||
        change->touched->data_in_lower || !(keeps_edit || strategy == STRATEGY_SESSION))
        return;
    if (keeps_edit)
        change_set_base(review, change, &change->older_base);
    if (content_merge_start_three_way(review->changeset, change))
        change->conflict = CONFLICT_NONE;
}

void resolve_conflicts(struct review *review, enum conflict_strategy strategy)
{
    AUTO_VEC struct change_vec selected = {0};
    AUTO_VEC struct change_vec to_mark = {0};

    VEC_EACH (struct change *, change, &review->changes) {
        if (change->selection != SELECT_MERGE)
            continue;
        vec_push(&selected, change);
        merge_around_revert(review, change, strategy);
        if (has_line_conflict(change) || change->conflict == CONFLICT_MARKERS)
            change->conflict = CONFLICT_NONE;
    }
    if (strategy == STRATEGY_SESSION)
        prefer_session(review, &selected);
    content_merge_run(review->changeset, &selected, strategy);
    if (strategy == STRATEGY_PROJECT)
        prefer_project(review, &selected);
    VEC_EACH (struct change *, change, &selected) {
        if (strategy == STRATEGY_MARKERS && has_two_sides(change))
            vec_push(&to_mark, change);
    }
    content_merge_without_base(review->changeset, &to_mark);
    markers_resolve(review->changeset, &selected, strategy);
}
