#include "review/changes/select.h"

#include "review/changes/path_args.h"

#include <string.h>

void selection_clear(struct selection *selection)
{
    vec_free_items(&selection->paths);
}

static bool is_asked_for(const struct selection *selection, const struct change *change)
{
    const struct change *other = change_other_end(change);

    return selection->paths.count == 0 || paths_match(&selection->paths, change->path) ||
           (other && paths_match(&selection->paths, other->path));
}

static bool is_named_exactly(const struct selection *selection, const struct change *change)
{
    const char *path = change ? paths_match(&selection->paths, change->path) : NULL;

    return path && strcmp(path, change->path) == 0;
}

/* As with `git add`, naming a directory above what is ignored does not name that. */
static bool is_named_in_ignored(const struct selection *selection, const struct change *change)
{
    const char *path = change ? paths_match(&selection->paths, change->path) : NULL;

    return path && strlen(path) >= change->ignored_top;
}

static bool is_permitted(const struct selection *selection, const struct change *change)
{
    const struct change *other = change_other_end(change);

    if (change->group == GROUP_SOURCE || change_is_implied(change))
        return true;
    if (change->group == GROUP_IGNORED)
        return selection->ignored || is_named_in_ignored(selection, change) ||
               is_named_in_ignored(selection, other);
    /* What a rename puts in place has to be named itself; what it removes need not be. */
    return selection->sensitive || is_named_exactly(selection, change) ||
           (!change->mode && is_named_exactly(selection, other));
}

static bool may_land(const struct selection *selection, const struct change *change)
{
    /* To name a database is to name its side files. */
    const struct change *named = change->database ?: change;

    if (change->delta->is_cut_short && !is_named_exactly(selection, change) &&
        !is_named_exactly(selection, named))
        return false;
    return is_permitted(selection, change) || is_permitted(selection, named);
}

void select_for_diff(struct review *review, const struct selection *selection)
{
    VEC_EACH (struct change *, change, &review->changes) {
        if (is_asked_for(selection, change))
            change->fate = is_permitted(selection, change) ? FATE_TAKEN : FATE_HELD;
    }
}

typedef bool need_rule(struct change *needer, struct change *needed);

/* Applies `rule` to each need between this change and its parent, origin or database. */
static bool apply_to_needs(struct change *change, need_rule *rule)
{
    struct change *parent = change->parent;
    struct change *origin = change->origin;
    bool moved_on = false;

    if (parent && change_makes_dir(parent))
        moved_on |= rule(change, parent);
    if (parent && change_removes_dir(parent))
        moved_on |= rule(parent, change);
    /* Whatever overwrites or removes a file that has moved needs the file in its new place. */
    if (origin)
        moved_on |= rule(origin, change);
    if (origin && change->kind == CHANGE_RENAMED)
        moved_on |= rule(change, origin);
    if (change->database && change->database != change) {
        moved_on |= rule(change, change->database);
        moved_on |= rule(change->database, change);
    }
    return moved_on;
}

/* Until nothing changes. Going both ways crosses a whole tree, down or up, in one round. */
static void spread(const struct vec *changes, need_rule *rule)
{
    for (bool moved_on = true; moved_on;) {
        moved_on = false;
        for (size_t i = 0; i < changes->count; i++) {
            moved_on |= apply_to_needs(changes->items[i], rule);
            moved_on |= apply_to_needs(changes->items[changes->count - 1 - i], rule);
        }
    }
}

static bool hold_needer(struct change *needer, struct change *needed)
{
    if (needed->fate != FATE_HELD || needer->fate == FATE_HELD)
        return false;
    needer->fate = FATE_HELD;
    return true;
}

static bool take_needed(struct change *needer, struct change *needed)
{
    if (needer->fate != FATE_TAKEN || needed->fate == FATE_TAKEN)
        return false;
    needed->fate = FATE_TAKEN;
    return true;
}

static bool is_emptied_dir(const struct change *change)
{
    return change && change_is_implied(change) && change->kind == CHANGE_DELETED;
}

/* A deleted directory goes with the last of its contents. */
static void take_emptied_dirs(const struct vec *changes)
{
    VEC_EACH (struct change *, change, changes) {
        if (is_emptied_dir(change))
            change->fate = FATE_TAKEN;
    }
    for (size_t i = changes->count; i-- > 0;) {
        const struct change *change = changes->items[i];
        if (change->fate != FATE_TAKEN && is_emptied_dir(change->parent))
            change->parent->fate = FATE_LEFT;
    }
}

void select_for_merge(struct review *review, const struct selection *selection)
{
    const struct vec *changes = &review->changes;

    VEC_EACH (struct change *, change, changes)
        change->fate = may_land(selection, change) ? FATE_LEFT : FATE_HELD;
    spread(changes, hold_needer);
    VEC_EACH (struct change *, agreed, &review->agreed)
        agreed->fate = is_asked_for(selection, agreed) ? FATE_TAKEN : FATE_LEFT;

    VEC_EACH (struct change *, change, changes) {
        if (!is_asked_for(selection, change) || !change_is_listed(change))
            change->fate = FATE_LEFT;
        else if (change->fate != FATE_HELD)
            change->fate = FATE_TAKEN;
    }
    spread(changes, take_needed);
    take_emptied_dirs(changes);
}

static bool hold_if_left_alone(struct change *needer, struct change *needed)
{
    if (needer->fate != FATE_TAKEN || needed->fate == FATE_TAKEN)
        return false;
    needer->fate = change_is_listed(needer) ? FATE_HELD : FATE_LEFT;
    return true;
}

void select_decline(struct review *review, const struct vec *declined)
{
    const struct vec *changes = &review->changes;

    VEC_EACH (struct change *, change, declined)
        change->fate = FATE_LEFT;
    spread(changes, hold_if_left_alone);
    VEC_EACH (struct change *, change, changes) {
        if (!change_is_listed(change))
            change->fate = FATE_LEFT;
    }
    spread(changes, take_needed);
    take_emptied_dirs(changes);
}

/* To yield would drop the hunks that were left for later, too. */
void select_yield(struct change *change)
{
    change->fate = change->blend && change->blend->is_partial ? FATE_HELD : FATE_YIELDED;
    if (change->fate == FATE_YIELDED)
        change->conflict = CONFLICT_NONE;
    change_drop_blend(change);
}

/* A new file under a moved one's old name is work of its own, so it is only held back. */
static bool follow_yield(struct change *needer, struct change *needed)
{
    bool is_own_work = needed->origin == needer && change_other_end(needed) != needer;

    if (needer->fate != FATE_TAKEN || needed->fate != FATE_YIELDED || is_own_work)
        return hold_if_left_alone(needer, needed);
    select_yield(needer);
    return true;
}

void select_follow_yields(struct review *review)
{
    const struct vec *changes = &review->changes;

    spread(changes, follow_yield);
    /* A new directory shares the fate of what is in it, and stays for whatever stays. */
    VEC_EACH (struct change *, change, changes) {
        if (change->fate == FATE_TAKEN && change_is_implied(change) && change_makes_dir(change))
            change->fate = FATE_YIELDED;
    }
    for (size_t i = changes->count; i-- > 0;) {
        const struct change *change = changes->items[i];
        struct change *dir = change->parent;
        if (dir && change_makes_dir(dir) && dir->fate != FATE_TAKEN && change->fate != FATE_YIELDED)
            dir->fate = change->fate == FATE_TAKEN ? FATE_TAKEN : FATE_LEFT;
    }
}
