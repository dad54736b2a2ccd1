#include "review/changes/classify.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/changes/tree_reader.h"

#include <string.h>

/* A socket is what a server left behind, and a device is nobody's work: both count as absent. */
static mode_t mergeable_mode(mode_t mode, mode_t host_mode)
{
    bool mergeable = S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode);

    if (mergeable)
        return mode;
    return same_type(mode, host_mode) ? host_mode : 0;
}

static struct change *change_new(struct snapshot *snapshot, const struct delta *delta)
{
    struct change *change = xzalloc(sizeof *change);
    int r = host_stat(snapshot->project_fd, delta->path, &change->host);

    change->delta = delta;
    change->path = delta->path;
    change->mode = mergeable_mode(delta->now.st_mode, change->host.st_mode);
    change->group = GROUP_SOURCE;
    if (r < 0)
        change->conflict = r == -ENOTDIR ? CONFLICT_OBSTRUCTED : CONFLICT_UNREADABLE;
    return change;
}

static bool host_agrees(struct snapshot *snapshot, const struct change *change)
{
    return change->conflict != CONFLICT_UNREADABLE && change->mode == change->host.st_mode &&
           content_same(snapshot, change, VERSION_VIEW, VERSION_HOST);
}

static enum change_kind kind_of(const struct change *change, bool same_content)
{
    mode_t base_mode = change->delta->base.mode;

    if (!base_mode)
        return CHANGE_ADDED;
    if (!change->mode)
        return CHANGE_DELETED;
    if (!same_type(base_mode, change->mode))
        return CHANGE_TYPE;
    return same_content ? CHANGE_MODE : CHANGE_MODIFIED;
}

static bool host_still_has_base(struct snapshot *snapshot, const struct change *change)
{
    if (change->host.st_mode != change->delta->base.mode)
        return false;
    /* A chmod overwrites no bytes, so the host is free to edit them. */
    return content_is_untouched(change) ||
           content_same(snapshot, change, VERSION_BASE, VERSION_HOST);
}

static enum conflict conflict_of(struct snapshot *snapshot, const struct change *change)
{
    if (change->delta->origin_lost || change->delta->is_backup)
        return CONFLICT_ORIGIN_LOST;
    if (change->conflict || host_still_has_base(snapshot, change))
        return change->conflict;
    if (!change->delta->base.mode)
        return CONFLICT_HOST_ADDED;
    return change->host.st_mode ? CONFLICT_HOST_CHANGED : CONFLICT_HOST_DELETED;
}

/* Sets the kind and the conflict, and says whether there is a change at all. */
static bool weigh(struct snapshot *snapshot, struct change *change)
{
    bool same_content = content_same(snapshot, change, VERSION_VIEW, VERSION_BASE);
    bool as_it_was = same_content && change->mode == change->delta->base.mode;
    bool both_made_dir = change_makes_dir(change) && S_ISDIR(change->host.st_mode);

    if ((as_it_was || both_made_dir) && !change->delta->origin_lost)
        return false;
    change->kind = kind_of(change, same_content);
    change->conflict = conflict_of(snapshot, change);
    return true;
}

/* For a path that is no change, although the project differs from the view. */
static bool is_stale(const struct change *change)
{
    return change->mode && !S_ISDIR(change->mode) && !change->delta->from && !change->conflict;
}

static int judge_delta(struct review *review, const struct delta *delta)
{
    struct snapshot *snapshot = review->snapshot;
    struct change *change = change_new(snapshot, delta);
    int r = 0;

    if (S_ISLNK(change->mode) && delta->origin_lost)
        change->target = xstrdup("");
    else if (S_ISLNK(change->mode))
        r = side_read_link(snapshot, SIDE_VIEW, change->path, &change->target);

    if (r == 0 && !delta->origin_lost && host_agrees(snapshot, change))
        vec_push(&review->agreed, change);
    else if (r == 0 && weigh(snapshot, change))
        vec_push(&review->changes, change);
    else if (r == 0 && is_stale(change))
        vec_push(&review->stale, change);
    else
        change_free(change);
    /* A running session may have removed the symlink since the snapshot. */
    return r == -ENOENT ? 0 : r;
}

int judge_deltas(struct review *review)
{
    VEC_EACH (const struct delta *, delta, &review->snapshot->deltas) {
        int r = after_store(delta->path) ? 0 : judge_delta(review, delta);
        if (r < 0)
            return fail_errno(r, "cannot read %s in the session", delta->path);
    }
    return 0;
}

/* A base without a time matches no entry of the project. */
void judge_set_base(const struct review *review, struct change *change, const struct buf *bytes)
{
    struct identity base = change->delta->base;

    base.size = bytes->length;
    base.mtime = (struct timespec){0};
    change->host_is_base = false;
    snapshot_set_base(review->snapshot, change->delta, &base, bytes);
}

bool judge_again(struct review *review, struct change *change)
{
    change->conflict = CONFLICT_NONE;
    return weigh(review->snapshot, change);
}

/* Backwards, so that a directory comes after all that it holds. */
void judge_set_aside(struct review *review, const struct vec *moot)
{
    struct vec *changes = &review->changes;

    if (moot->count == 0)
        return;
    VEC_EACH (struct change *, change, changes) {
        change->is_moot = change_is_implied(change) && change_makes_dir(change);
        change->holds_changes = false;
    }
    VEC_EACH (struct change *, change, moot)
        change->is_moot = true;
    for (size_t i = changes->count; i-- > 0;) {
        const struct change *change = changes->items[i];
        if (!change->is_moot && change->parent) {
            change->parent->is_moot = false;
            change->parent->holds_changes = true;
        }
    }
    AUTO_VEC struct vec all = *changes;
    *changes = (struct vec){0};
    VEC_EACH (struct change *, change, &all)
        change_insert(change->is_moot ? &review->stale : changes, change);
}

static struct change *take_from(struct vec *list, const char *path)
{
    VEC_EACH (struct change *, change, list) {
        if (strcmp(change->path, path) == 0) {
            vec_remove(list, change);
            return change;
        }
    }
    return NULL;
}

static struct change *unshown_change(struct snapshot *snapshot, const char *path)
{
    struct stat st;

    if (host_stat(snapshot->project_fd, path, &st) < 0 || !S_ISREG(st.st_mode) ||
        snapshot_find(snapshot, path) || side_mode(snapshot, SIDE_VIEW, path))
        return NULL;
    struct identity entry = identity_of(&st);
    return change_new(snapshot, snapshot_add_unshown(snapshot, path, &entry));
}

struct change *judge_as_change(struct review *review, const char *path, bool may_be_unshown)
{
    const struct delta *delta = snapshot_find(review->snapshot, path);
    struct change *change = NULL;

    if (delta && S_ISREG(delta->now.st_mode))
        change = take_from(&review->stale, path) ?: take_from(&review->agreed, path);
    else if (may_be_unshown)
        change = unshown_change(review->snapshot, path);
    if (!change)
        return NULL;

    AUTO_FREE char *dir = path_parent(path);
    change->kind = kind_of(change, false);
    change->parent = change_find(&review->changes, dir);
    change_insert(&review->changes, change);
    return change;
}
