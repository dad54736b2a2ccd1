#include "review/changes/change.h"

#include "lib/alloc.h"
#include "lib/path.h"

#include <sys/param.h>

void change_drop_merged_text(struct change *change)
{
    if (change->merged_text) {
        buf_clear(&change->merged_text->result);
        buf_clear(&change->merged_text->session_text);
    }
    free(TAKE_PTR(change->merged_text));
}

void change_free(struct change *change)
{
    change_drop_merged_text(change);
    buf_clear(&change->older_base);
    free(change->target);
    free(change->moved_to);
    free(change);
}

void changes_clear(struct change_vec *changes)
{
    VEC_EACH (struct change *, change, changes)
        change_free(change);
    vec_clear(changes);
}

struct change *change_find(const struct change_vec *changes, const char *path)
{
    return vec_find_by(changes, path, path);
}

void change_insert(struct change_vec *changes, struct change *change)
{
    vec_insert(changes, vec_bound_by(changes, path, change->path), change);
}

bool change_any_beneath(const struct change_vec *changes, const char *dir)
{
    AUTO_FREE char *inside = xasprintf("%s%s", dir, *dir ? "/" : "");
    const struct change *next = vec_at(changes, vec_bound_by(changes, path, inside));

    return next && path_is_within(next->path, dir);
}

bool change_any_within(const struct change_vec *changes, const char *dir)
{
    return change_any_beneath(changes, dir) || change_find(changes, dir);
}

const char *change_project_path(const struct change *change)
{
    return change->moved_to ?: change->path;
}

bool change_is_ignored(const struct change *change)
{
    return change->ignored_top > 0 && change->group != GROUP_SOURCE;
}

bool change_makes_dir(const struct change *change)
{
    return S_ISDIR(change->mode) && !S_ISDIR(change->touched->base.mode);
}

bool change_removes_dir(const struct change *change)
{
    return S_ISDIR(change->touched->base.mode) && !S_ISDIR(change->mode);
}

bool change_is_implied(const struct change *change)
{
    return change->holds_changes &&
           (change->kind == CHANGE_ADDED || change->kind == CHANGE_DELETED);
}

struct change *change_other_end(const struct change *change)
{
    if (change->kind == CHANGE_RENAMED)
        return change->origin;
    bool was_renamed = change->successor && change->successor->kind == CHANGE_RENAMED;
    return was_renamed ? change->successor : NULL;
}

struct change *change_old_end(struct change *change)
{
    return change->kind == CHANGE_RENAMED ? change->origin : change;
}

struct change *change_contested_end(struct change *change)
{
    return change->conflict ? change : change_old_end(change);
}

mode_t change_base_mode(const struct change *change)
{
    return (change->kind == CHANGE_RENAMED ? change->origin : change)->touched->base.mode;
}

bool change_is_listed(const struct change *change)
{
    if (change->kind == CHANGE_DELETED && change_other_end(change))
        return false;
    return change->conflict || !change_is_implied(change);
}

enum change_group change_listed_group(const struct change *change)
{
    const struct change *other = change_other_end(change);

    return other ? MIN(change->group, other->group) : change->group;
}

enum conflict change_listed_conflict(const struct change *change)
{
    const struct change *other = change_other_end(change);

    return change->conflict || !other ? change->conflict : other->conflict;
}

const char *change_kind_name(enum change_kind kind)
{
    static const char *const names[] = {
        [CHANGE_ADDED] = "added",     [CHANGE_MODIFIED] = "modified", [CHANGE_DELETED] = "deleted",
        [CHANGE_RENAMED] = "renamed", [CHANGE_MODE] = "mode",         [CHANGE_TYPE] = "type",
    };

    return names[kind];
}

const char *change_group_name(enum change_group group)
{
    static const char *const names[] = {
        [GROUP_SENSITIVE] = "sensitive",
        [GROUP_SOURCE] = "source",
        [GROUP_IGNORED] = "ignored",
    };

    return names[group];
}

const char *conflict_reason(enum conflict conflict)
{
    static const char *const reasons[] = {
        [CONFLICT_NONE] = "none",
        [CONFLICT_PROJECT_CHANGED] = "changed in the project too",
        [CONFLICT_PROJECT_ADDED] = "added to the project too",
        [CONFLICT_PROJECT_DELETED] = "gone from the project",
        [CONFLICT_PROJECT_FILLED] = "the project's directory holds other files",
        [CONFLICT_OBSTRUCTED] = "a parent is no longer a directory in the project",
        [CONFLICT_UNREADABLE] = "cannot be read in the project",
        [CONFLICT_ORIGIN_LOST] = "its original is gone from the project",
        [CONFLICT_REVERTS] = "would undo an edit made in the project",
        [CONFLICT_FILTERED] = "may undo an edit made in the project, behind a git filter",
        [CONFLICT_UNSEEN] = "would overwrite work in the project that the session never read",
        [CONFLICT_DATABASE] = "the project's database has changed too, or is open",
        [CONFLICT_HIDDEN] = "the project has a hidden file of this name",
        [CONFLICT_PROJECT_MOVED] = "renamed in the project, and deleted or renamed in the session",
        [CONFLICT_MARKERS] = "still has conflict markers",
    };

    return reasons[conflict];
}
