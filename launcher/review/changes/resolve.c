#include "review/changes/resolve.h"

#include "lib/dir.h"
#include "review/changes/classify.h"
#include "review/changes/content_merge.h"
#include "review/changes/select.h"

static bool host_dir_is_empty(const struct review *review, const struct change *change)
{
    AUTO_STRINGS struct vec names = {0};

    return list_dir(review->snapshot->project_fd, change->path, &names) == 0 && names.count == 0;
}

/* Whether putting the view's entry in place of the host's costs no more than that one entry. */
static bool can_displace(const struct review *review, const struct change *change)
{
    mode_t host_mode = change->host.st_mode;

    if (!change->mode)
        return same_type(host_mode, change->delta->base.mode);
    if (!S_ISDIR(host_mode) || S_ISDIR(change->mode))
        return true;
    return change_removes_dir(change) ? !change->stays : host_dir_is_empty(review, change);
}

/* A directory has no contents of its own to lose, and the files written in it need it. */
static bool is_lost_dir(const struct change *change)
{
    return change->conflict == CONFLICT_ORIGIN_LOST && S_ISDIR(change->mode) &&
           !change->host.st_mode;
}

static bool session_can_win(const struct review *review, const struct change *change)
{
    switch (change->conflict) {
    case CONFLICT_NONE:
    case CONFLICT_HOST_DELETED:
    case CONFLICT_REVERTS:
    case CONFLICT_FILTERED:
    case CONFLICT_UNSEEN:
        return true;
    case CONFLICT_HOST_CHANGED:
    case CONFLICT_HOST_ADDED:
    case CONFLICT_DATABASE:
        return can_displace(review, change);
    case CONFLICT_ORIGIN_LOST:
        return is_lost_dir(change) || (change->delta->is_backup && can_displace(review, change));
    case CONFLICT_HOST_FILLED:
    case CONFLICT_OBSTRUCTED:
    case CONFLICT_UNREADABLE:
    case CONFLICT_HIDDEN:
        break;
    }
    return false;
}

/* The session's work is not dropped in favour of something that nobody has seen. */
static bool host_can_win(const struct change *change)
{
    return change->conflict != CONFLICT_UNREADABLE;
}

static bool is_about_contents(enum conflict conflict)
{
    return conflict == CONFLICT_HOST_CHANGED || conflict == CONFLICT_HOST_ADDED ||
           conflict == CONFLICT_REVERTS || conflict == CONFLICT_FILTERED ||
           conflict == CONFLICT_UNSEEN;
}

static bool is_three_way(const struct change *change)
{
    return change->blend && change->blend->is_three_way;
}

/* Markers show two sides. A rename that meets the host at both of its ends has three. */
static bool has_two_sides(struct change *change)
{
    const struct change *old = change_old_end(change);

    if (old != change && change->conflict && (old->conflict || is_three_way(change)))
        return false;
    return is_about_contents(change_listed_conflict(change));
}

static bool can_take_markers(const struct review *review, struct change *change)
{
    const struct change *contested = change_contested_end(change);
    AUTO_BUF struct buf host = {0};
    AUTO_BUF struct buf view = {0};

    return has_two_sides(change) &&
           combine_read_text(review->snapshot, contested, VERSION_HOST, &host) &&
           combine_read_text(review->snapshot, change, VERSION_VIEW, &view) &&
           combine_modes(contested, change->mode, REMEDY_MARKERS);
}

bool resolve_can(const struct review *review, struct change *change, enum remedy remedy)
{
    const struct change *old = change_old_end(change);

    if (remedy == REMEDY_MARKERS)
        return can_take_markers(review, change);
    if (remedy == REMEDY_HOST)
        return host_can_win(change) && host_can_win(old);
    return session_can_win(review, change) && session_can_win(review, old);
}

static void prefer_session(const struct review *review, const struct vec *taken)
{
    VEC_EACH (struct change *, change, taken) {
        if (!change->conflict || !session_can_win(review, change))
            continue;
        change->conflict = CONFLICT_NONE;
        /* What was a chmod has to make the entry anew. */
        if (change->kind == CHANGE_MODE && !same_type(change->mode, change->host.st_mode))
            change->kind = CHANGE_TYPE;
    }
}

/* Under a remedy this is so only if git has failed, which is no reason to drop the whole file. */
static bool clashes_by_lines(struct change *change)
{
    struct change *landing = change->kind == CHANGE_DELETED ? change_other_end(change) : change;

    return landing && is_three_way(landing) && change->conflict == CONFLICT_HOST_CHANGED;
}

static void prefer_host(struct review *review, const struct vec *taken)
{
    VEC_EACH (struct change *, change, taken) {
        if (is_lost_dir(change) && change->holds_changes)
            change->conflict = CONFLICT_NONE;
        if (change->conflict && host_can_win(change) && !clashes_by_lines(change))
            select_yield(change);
    }
    select_follow_yields(review);
}

static void mark_the_rest(const struct review *review, const struct vec *taken)
{
    AUTO_VEC struct vec contested = {0};

    VEC_EACH (struct change *, change, taken) {
        if (has_two_sides(change))
            vec_push(&contested, change);
    }
    combine_without_base(review->snapshot, &contested);
}

/*
 * A preference decides about the undone edit alone, and the other lines merge. Against the base,
 * the session's text undoes that edit. Against the old text that it derives from, it does not.
 */
static void merge_around_revert(const struct review *review, struct change *change,
                                enum remedy remedy)
{
    bool keeps_edit = remedy == REMEDY_HOST && change->old_text.length > 0 && !change->blend;

    if (change->conflict != CONFLICT_REVERTS || change->kind != CHANGE_MODIFIED ||
        change->delta->borrowed || !(keeps_edit || remedy == REMEDY_SESSION))
        return;
    if (keeps_edit)
        judge_set_base(review, change, &change->old_text);
    if (combine_start_three_way(review->snapshot, change))
        change->conflict = CONFLICT_NONE;
}

void resolve_conflicts(struct review *review, enum remedy remedy)
{
    AUTO_VEC struct vec taken = {0};

    VEC_EACH (struct change *, change, &review->changes) {
        if (change->fate != FATE_TAKEN)
            continue;
        vec_push(&taken, change);
        merge_around_revert(review, change, remedy);
        if (clashes_by_lines(change))
            change->conflict = CONFLICT_NONE;
    }
    if (remedy == REMEDY_SESSION)
        prefer_session(review, &taken);
    combine_blends(review->snapshot, &taken, remedy);
    if (remedy == REMEDY_HOST)
        prefer_host(review, &taken);
    if (remedy == REMEDY_MARKERS)
        mark_the_rest(review, &taken);
}
