#include "review/discard.h"

#include "base/alloc.h"
#include "base/path.h"
#include "layer/amend.h"
#include "review/commits.h"
#include "review/paths.h"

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
        xzalloc((review->changes.count + paths->count) * sizeof *steps);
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
    VEC_EACH (const char *, path, &whole)
        steps[count++].path = path;
    return session_amend(review->session, AMEND_DISCARD, steps, count);
}

int discard_all(struct session *session)
{
    if (session->lock_fd >= 0)
        return session_remove(session);
    return session_amend(session, AMEND_DISCARD, &(struct amend_step){.path = ""}, 1);
}
