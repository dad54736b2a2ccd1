#include "review/changes/select.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/table.h"

#include <string.h>

void change_filter_clear(struct change_filter *filter)
{
    pathspec_clear(&filter->pathspec);
}

/* A rename is one change, and so is a database with its side files. */
static bool is_excluded(const struct pathspec *pathspec, const struct change *change)
{
    const struct change *other = change_other_end(change);

    return pathspec_excludes(pathspec, change->path) ||
           (change->moved_to && pathspec_excludes(pathspec, change->moved_to)) ||
           (other && pathspec_excludes(pathspec, other->path)) ||
           (change->database && pathspec_excludes(pathspec, change->database->path));
}

static bool is_asked_for(const struct pathspec *pathspec, const struct change *change)
{
    const struct change *other = change_other_end(change);

    return !is_excluded(pathspec, change) &&
           (pathspec_includes(pathspec, change->path) ||
            (change->moved_to && pathspec_includes(pathspec, change->moved_to)) ||
            (other && pathspec_includes(pathspec, other->path)));
}

static bool is_named_exactly(const struct change_filter *filter, const struct change *change)
{
    return change && strvec_has(&filter->pathspec.paths, change_project_path(change));
}

/* As with `git add`, naming a directory above what is ignored does not name that, nor does "*". */
static bool is_named_in_ignored(const struct change_filter *filter, const struct change *change)
{
    size_t length = change ? pathspec_spelled_length(&filter->pathspec, change->path) : 0;

    return length > 0 && length >= change->ignored_top;
}

static bool is_permitted(const struct change_filter *filter, const struct change *change)
{
    const struct change *other = change_other_end(change);

    if (change->group == GROUP_SOURCE || change_is_implied(change))
        return true;
    if (change->group == GROUP_IGNORED)
        return filter->ignored || is_named_in_ignored(filter, change) ||
               is_named_in_ignored(filter, other);
    /* What a rename puts in place has to be named itself; what it removes need not be. */
    return filter->sensitive || is_named_exactly(filter, change) ||
           (!change->mode && is_named_exactly(filter, other));
}

static bool may_merge(const struct change_filter *filter, const struct change *change)
{
    /* To name a database is to name its side files. */
    const struct change *named = change->database ?: change;

    if (!change_is_implied(change) && is_excluded(&filter->pathspec, change))
        return false;
    if (change->touched->is_cut_short && !is_named_exactly(filter, change) &&
        !is_named_exactly(filter, named))
        return false;
    return is_permitted(filter, change) || is_permitted(filter, named);
}

void select_for_diff(struct review *review, const struct change_filter *filter)
{
    VEC_EACH (struct change *, change, &review->changes) {
        if (is_asked_for(&filter->pathspec, change))
            change->selection = is_permitted(filter, change) ? SELECT_MERGE : SELECT_WITHHELD;
    }
}

/* Revises the selection of one of two changes, and returns whether it did. */
typedef bool dependency_rule(struct change *dependent, struct change *needed);

/* Applies `rule` to each dependency between a change and its parent, origin or database. */
static bool apply_to_dependencies(struct change *change, dependency_rule *rule)
{
    struct change *parent = change->parent;
    struct change *origin = change->origin;
    bool has_changed = false;

    if (parent && change_makes_dir(parent))
        has_changed |= rule(change, parent);
    if (parent && change_removes_dir(parent))
        has_changed |= rule(parent, change);
    /* Whatever overwrites or removes a file that has moved needs the file in its new place. */
    if (origin)
        has_changed |= rule(origin, change);
    if (origin && change->kind == CHANGE_RENAMED)
        has_changed |= rule(change, origin);
    if (change->database && change->database != change) {
        has_changed |= rule(change, change->database);
        has_changed |= rule(change->database, change);
    }
    return has_changed;
}

/* Applies `rule` until nothing changes. Going both ways crosses a whole tree in one round. */
static void propagate(const struct change_vec *changes, dependency_rule *rule)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < changes->count; i++) {
            has_changed |= apply_to_dependencies(changes->items[i], rule);
            has_changed |= apply_to_dependencies(changes->items[changes->count - 1 - i], rule);
        }
    }
}

static bool withhold_dependent(struct change *dependent, struct change *needed)
{
    if (needed->selection != SELECT_WITHHELD || dependent->selection == SELECT_WITHHELD)
        return false;
    dependent->selection = SELECT_WITHHELD;
    return true;
}

static bool select_needed(struct change *dependent, struct change *needed)
{
    if (dependent->selection != SELECT_MERGE || needed->selection == SELECT_MERGE)
        return false;
    needed->selection = SELECT_MERGE;
    return true;
}

static bool is_emptied_dir(const struct change *change)
{
    return change && change_is_implied(change) && change->kind == CHANGE_DELETED;
}

/* A deleted directory goes with the last of its contents. */
static void select_emptied_dirs(const struct change_vec *changes)
{
    VEC_EACH (struct change *, change, changes) {
        if (is_emptied_dir(change))
            change->selection = SELECT_MERGE;
    }
    for (size_t i = changes->count; i-- > 0;) {
        const struct change *change = changes->items[i];
        if (change->selection != SELECT_MERGE && is_emptied_dir(change->parent))
            change->parent->selection = SELECT_SKIP;
    }
}

void select_for_merge(struct review *review, const struct change_filter *filter)
{
    const struct change_vec *changes = &review->changes;

    VEC_EACH (struct change *, change, changes)
        change->selection = may_merge(filter, change) ? SELECT_SKIP : SELECT_WITHHELD;
    propagate(changes, withhold_dependent);
    VEC_EACH (struct change *, change, &review->already_merged)
        change->selection = is_asked_for(&filter->pathspec, change) ? SELECT_MERGE : SELECT_SKIP;

    VEC_EACH (struct change *, change, changes) {
        if (!is_asked_for(&filter->pathspec, change) || !change_is_listed(change))
            change->selection = SELECT_SKIP;
        else if (change->selection != SELECT_WITHHELD)
            change->selection = SELECT_MERGE;
    }
    propagate(changes, select_needed);
    select_emptied_dirs(changes);
}

static bool withhold_if_not_merged(struct change *dependent, struct change *needed)
{
    if (dependent->selection != SELECT_MERGE || needed->selection == SELECT_MERGE)
        return false;
    dependent->selection = change_is_listed(dependent) ? SELECT_WITHHELD : SELECT_SKIP;
    return true;
}

void select_decline(struct review *review, const struct change_vec *declined)
{
    const struct change_vec *changes = &review->changes;

    VEC_EACH (struct change *, change, declined)
        change->selection = SELECT_SKIP;
    propagate(changes, withhold_if_not_merged);
    VEC_EACH (struct change *, change, changes) {
        if (!change_is_listed(change))
            change->selection = SELECT_SKIP;
    }
    propagate(changes, select_needed);
    select_emptied_dirs(changes);
}

/* A partly chosen file is only withheld, since the hunks left for later would be dropped too. */
void select_take_project(struct change *change)
{
    change->selection = change->merged_text && change->merged_text->is_partial
                            ? SELECT_WITHHELD
                            : SELECT_TAKE_PROJECT;
    if (change->selection == SELECT_TAKE_PROJECT)
        change->conflict = CONFLICT_NONE;
    change_drop_merged_text(change);
}

/* A new file under a moved one's old name is work of its own, so it is only withheld. */
static bool follow_take_project(struct change *dependent, struct change *needed)
{
    bool is_own_work = needed->origin == dependent && change_other_end(needed) != dependent;

    if (dependent->selection != SELECT_MERGE || needed->selection != SELECT_TAKE_PROJECT ||
        is_own_work)
        return withhold_if_not_merged(dependent, needed);
    select_take_project(dependent);
    return true;
}

void select_follow_take_project(struct review *review)
{
    const struct change_vec *changes = &review->changes;

    propagate(changes, follow_take_project);
    /* A new directory shares the selection of what is in it, and stays for whatever stays. */
    VEC_EACH (struct change *, change, changes) {
        if (change->selection == SELECT_MERGE && change_is_implied(change) &&
            change_makes_dir(change))
            change->selection = SELECT_TAKE_PROJECT;
    }
    for (size_t i = changes->count; i-- > 0;) {
        const struct change *change = changes->items[i];
        struct change *dir = change->parent;
        if (dir && change_makes_dir(dir) && dir->selection != SELECT_MERGE &&
            change->selection != SELECT_TAKE_PROJECT)
            dir->selection = change->selection == SELECT_MERGE ? SELECT_MERGE : SELECT_SKIP;
    }
}

static int refuse_unmatched(const struct review *review, const char *argument)
{
    const struct session *session = review->session;
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_FREE char *flag = session_flag(session);

    sessions_list(&dirs);
    VEC_EACH (const char *, dir, &dirs) {
        if (strcmp(path_basename(dir), argument) == 0)
            return fail(-ENOENT,
                        "'%s' matches no change; for the session of that name, write -n %s",
                        argument, argument);
    }
    if (review->changeset->before)
        return fail(-ENOENT, "'%s' matches nothing that differs between the two states", argument);
    return fail(-ENOENT, "'%s' matches no change; `gym status %s` lists them", argument, flag);
}

int select_parse_paths(const struct review *review, const char *dir, const struct strvec *arguments,
                       struct pathspec *pathspec)
{
    AUTO_OWNED struct strvec known = {0};
    const char *unmatched = NULL;

    if (arguments->count == 0)
        return 0;
    VEC_EACH (const struct change *, change, &review->changes) {
        vec_push(&known, xstrdup(change->path));
        if (change->moved_to)
            vec_push(&known, xstrdup(change->moved_to));
    }
    VEC_EACH (const struct change *, change, &review->rewritten_same)
        vec_push(&known, xstrdup(change->path));
    strvec_sort(&known);
    int r = pathspec_parse(review->session->project, dir, arguments, &known, pathspec, &unmatched);
    return unmatched ? refuse_unmatched(review, unmatched) : r;
}

/* Appends the paths of the changes that are asked for, and notes the directories of the others. */
static void sort_out(const struct change_vec *changes, const struct pathspec *pathspec,
                     struct strvec *asked, struct strmap *holding_others)
{
    VEC_EACH (const struct change *, change, changes) {
        if (is_asked_for(pathspec, change)) {
            vec_push(asked, xstrdup(change->path));
            continue;
        }
        AUTO_FREE char *path = xstrdup(change->path);
        while (!strmap_find(holding_others, path)) {
            strmap_add(holding_others, path);
            path_pop(path);
        }
    }
}

int path_args_resolve(const struct review *review, const char *dir, const struct strvec *arguments,
                      struct strvec *paths)
{
    AUTO_PATHSPEC struct pathspec pathspec = {0};
    AUTO(strmap_clear) struct strmap holding_others = {0};
    AUTO_OWNED struct strvec asked = {0};
    int r = select_parse_paths(review, dir, arguments, &pathspec);

    if (r < 0 || arguments->count == 0)
        return r;
    if (pathspec.excludes.count == 0)
        strvec_push_copies(paths, &pathspec.paths);
    sort_out(&review->changes, &pathspec, &asked, &holding_others);
    sort_out(&review->rewritten_same, &pathspec, &asked, &holding_others);
    VEC_EACH (const char *, path, &asked) {
        bool is_covered = pathspec.excludes.count == 0 && path_args_match(&pathspec.paths, path);
        if (!is_covered && !strmap_find(&holding_others, path))
            vec_push(paths, xstrdup(path));
    }
    strvec_sort_unique(paths);
    return paths->count > 0 ? 0 : fail(-ENOENT, "these paths exclude every change");
}
