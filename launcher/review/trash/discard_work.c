#include "review/trash/discard_work.h"

#include "lib/alloc.h"
#include "lib/path.h"
#include "overlay/update/update.h"
#include "review/changes/outside_writes.h"
#include "review/changes/select.h"
#include "review/changes/vcs/unsaved_work.h"

#include <string.h>

static void select_other_end(const struct change *change)
{
    /* A file that was moved over another returns to its old name too, if that is still free. */
    if (change->origin && change->origin->kind == CHANGE_DELETED) {
        change->origin->selection = SELECT_MERGE;
        return;
    }
    /* The directories that were made to hold a moved file go with it, unless they hold more. */
    for (struct change *end = change_other_end(change); end;) {
        end->selection = SELECT_MERGE;
        end = end->parent && end->parent->kind == CHANGE_ADDED ? end->parent : NULL;
    }
}

void discard_select(struct review *review, const struct strvec *paths)
{
    const struct change_vec *changes = &review->changes;

    VEC_EACH (struct change *, change, changes) {
        if (path_args_match(paths, change->path)) {
            change->selection = SELECT_MERGE;
            select_other_end(change);
            if (change->database)
                change->database->selection = SELECT_MERGE;
        }
    }
    VEC_EACH (struct change *, change, changes) {
        if (change->database)
            change->selection = change->database->selection;
    }
    for (size_t i = changes->count; i-- > 0;) {
        const struct change *change = changes->items[i];
        if (change->selection != SELECT_MERGE && change->parent)
            change->parent->selection = SELECT_SKIP;
    }
}

bool has_pending_refs_in(const struct review *review, const char *dir)
{
    VEC_EACH (const struct pending_ref *, ref, &review->pending_refs) {
        if (path_is_within(ref->git_dir, dir))
            return true;
    }
    return false;
}

int discard_paths(struct session *session, const struct strvec *paths)
{
    AUTO_FREE struct update_step *steps = xzalloc((paths->count + 1) * sizeof *steps);

    VEC_EACH (const char *, path, paths)
        steps[path_at].path = path;
    return session_update(session, UPDATE_DISCARD, steps, paths->count);
}

/*
 * Lists the .git files that must stay. Directory mode changes those of work trees to lead away from
 * the real repository, and that must hold for as long as the session runs.
 */
static void list_gitfiles(const struct session *session, const struct changeset *changeset,
                          struct strvec *gitfiles)
{
    VEC_EACH (const struct touched_path *, touched, &changeset->touched_paths) {
        if (session->lock_fd < 0 && S_ISREG(touched->base.mode) && S_ISREG(touched->now.st_mode) &&
            strcmp(path_basename(touched->path), ".git") == 0)
            vec_push(gitfiles, touched->path);
    }
}

static bool holds_any(const char *dir, const struct strvec *paths)
{
    VEC_EACH (const char *, path, paths) {
        if (path_is_within(path, dir))
            return true;
    }
    return false;
}

/* Appends the paths that make up all that the session has in `top`, less `gitfiles`. */
static void list_all_in(const struct changeset *changeset, const char *top,
                        const struct strvec *gitfiles, struct strvec *paths)
{
    const char *last = NULL;

    if (!holds_any(top, gitfiles)) {
        vec_push(paths, xstrdup(top));
        return;
    }
    VEC_EACH (const struct touched_path *, touched, &changeset->touched_paths) {
        const char *path = touched->path;
        if (!path_is_within(path, top) || (last && path_is_within(path, last)))
            continue;
        /* The shortest prefix of the path that holds none of them goes whole. */
        last = NULL;
        for (const char *end = path; *end && !last;) {
            end = strchrnul(end + 1, '/');
            AUTO_FREE char *head = xstrndup(path, (size_t)(end - path));
            if (!holds_any(head, gitfiles)) {
                last = head;
                vec_push(paths, TAKE_PTR(head));
            }
        }
    }
}

int discard_selected(const struct review *review, const struct strvec *paths)
{
    /* The session may have made commits while the user was thinking. */
    AUTO_REVIEW struct review now = {0};
    AUTO_VEC struct strvec gitfiles = {0};
    AUTO_OWNED struct strvec whole = {0};
    AUTO_OWNED struct strvec dropped = {0};
    int r = review_quick(review->session, &now);

    if (r < 0)
        return r;
    list_gitfiles(now.session, now.changeset, &gitfiles);
    /* A path goes whole, with files that were merely touched, unless that would drop commits. */
    VEC_EACH (const char *, path, paths) {
        if (!has_pending_refs_in(&now, path))
            list_all_in(now.changeset, path, &gitfiles, &whole);
    }
    strvec_sort(&whole);
    VEC_EACH (const struct change *, change, &review->changes) {
        if (change->selection == SELECT_MERGE && !path_args_match(&whole, change->path) &&
            !has_pending_refs_in(&now, change->path) && !holds_any(change->path, &gitfiles))
            vec_push(&dropped, xstrdup(change->path));
    }
    VEC_EACH (const struct change *, change, &review->rewritten_same) {
        if (path_args_match(paths, change->path) && !path_args_match(&whole, change->path))
            vec_push(&dropped, xstrdup(change->path));
    }
    strvec_push_copies(&dropped, &whole);
    return discard_paths(review->session, &dropped);
}

int discard_all(struct session *session)
{
    AUTO_SESSION struct session *gitdir_session = NULL;
    AUTO_CHANGESET struct changeset *changeset = NULL;
    AUTO_VEC struct strvec gitfiles = {0};
    AUTO_OWNED struct strvec paths = {0};

    if (session->lock_fd >= 0)
        return session_remove(session);
    int r = gitdir_session_open(session, &gitdir_session);
    if (gitdir_session) {
        /* If a daemon holds the lock, the request goes to that daemon. */
        session_lock(gitdir_session);
        r = session_update(gitdir_session, UPDATE_DISCARD, &(struct update_step){.path = ""}, 1);
    }
    if (r < 0)
        return r;
    r = kept_files_discard(session);
    if (r < 0)
        return r;
    r = changeset_read(session, &changeset);
    if (r < 0)
        return r;
    list_gitfiles(session, changeset, &gitfiles);
    list_all_in(changeset, "", &gitfiles, &paths);
    return discard_paths(session, &paths);
}
