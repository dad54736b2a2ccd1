#include "review/discard.h"

#include "base/alloc.h"
#include "base/path.h"
#include "layer/amend.h"
#include "review/commits.h"
#include "review/paths.h"

#include <string.h>

/* The directories that were made to hold a moved file go with it, unless they hold more. */
static void take_with_new_dirs(struct change *change)
{
    change->fate = FATE_TAKEN;
    while ((change = change->parent) && change->kind == CHANGE_ADDED)
        change->fate = FATE_TAKEN;
}

static void take_other_end(const struct change *change)
{
    /* A file that was moved over another returns to its old name too, if that is still free. */
    if (change->origin && change->origin->kind == CHANGE_DELETED)
        change->origin->fate = FATE_TAKEN;
    else if (change_other_end(change))
        take_with_new_dirs(change_other_end(change));
}

void discard_select(struct review *review, const struct vec *paths)
{
    const struct vec *changes = &review->changes;

    VEC_EACH (struct change *, change, changes) {
        if (paths_match(paths, change->path)) {
            change->fate = FATE_TAKEN;
            take_other_end(change);
        }
    }
    for (size_t i = changes->count; i-- > 0;) {
        const struct change *change = changes->items[i];
        if (change->fate != FATE_TAKEN && change->parent)
            change->parent->fate = FATE_LEFT;
    }
}

static bool holds_commits(const struct review *review, const char *path)
{
    VEC_EACH (const struct waiting_ref *, ref, &review->waiting) {
        if (path_is_within(ref->git_dir, path))
            return true;
    }
    return false;
}

/* A path goes whole, with files that were merely touched, unless that would take commits. */
int discard_selected(const struct review *review, const struct vec *paths)
{
    AUTO_FREE struct amend_step *steps =
        xzalloc((review->changes.count + review->stale.count + paths->count) * sizeof *steps);
    AUTO_VEC struct vec whole = {0};
    size_t count = 0;

    VEC_EACH (char *, path, paths) {
        if (!holds_commits(review, path))
            vec_push(&whole, path);
    }
    VEC_EACH (const struct change *, change, &review->changes) {
        if (change->fate == FATE_TAKEN && !paths_match(&whole, change->path) &&
            !holds_commits(review, change->path))
            steps[count++].path = change->path;
    }
    VEC_EACH (const struct change *, stale, &review->stale) {
        if (paths_match(paths, stale->path) && !paths_match(&whole, stale->path))
            steps[count++].path = stale->path;
    }
    VEC_EACH (const char *, path, &whole)
        steps[count++].path = path;
    return session_amend(review->session, AMEND_DISCARD, steps, count);
}

/* The .git file stays: directory mode has changed it to lead away from the real repository. */
static int discard_beside_dot_git(struct session *session)
{
    AUTO_SNAPSHOT struct snapshot *snapshot = NULL;
    AUTO_STRINGS struct vec names = {0};
    size_t count = 0;
    int r = snapshot_take(session, &snapshot);

    if (r < 0)
        return r;
    VEC_EACH (const struct delta *, delta, &snapshot->deltas)
        vec_push(&names, xstrndup(delta->path, strcspn(delta->path, "/")));
    vec_sort_strings(&names);
    AUTO_FREE struct amend_step *steps = xzalloc((names.count + 1) * sizeof *steps);
    VEC_EACH (const char *, name, &names) {
        if (strcmp(name, ".git") != 0 && (count == 0 || strcmp(name, steps[count - 1].path) != 0))
            steps[count++].path = name;
    }
    return session_amend(session, AMEND_DISCARD, steps, count);
}

static int empty(struct session *session)
{
    return session_amend(session, AMEND_DISCARD, &(struct amend_step){.path = ""}, 1);
}

int discard_all(struct session *session)
{
    AUTO_SESSION struct session *outer = NULL;

    if (session->lock_fd >= 0)
        return session_remove(session);
    int r = commits_open_outer(session, &outer);
    if (!outer)
        return r < 0 ? r : empty(session);
    /* If a daemon holds the lock, the request goes to that. */
    session_lock(outer);
    r = empty(outer);
    return r < 0 ? r : discard_beside_dot_git(session);
}
