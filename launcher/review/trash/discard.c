#include "review/trash/discard.h"

#include "lib/alloc.h"
#include "lib/path.h"
#include "overlay/update/update.h"
#include "review/changes/kept_files.h"
#include "review/changes/select.h"
#include "review/changes/vcs/unsaved_work.h"

#include <string.h>

/* The directories that were made to hold a moved file go with it, unless they hold more. */
static void take_with_new_dirs(struct change *change)
{
    change->selection = SELECT_MERGE;
    while ((change = change->parent) && change->kind == CHANGE_ADDED)
        change->selection = SELECT_MERGE;
}

static void take_other_end(const struct change *change)
{
    /* A file that was moved over another returns to its old name too, if that is still free. */
    if (change->origin && change->origin->kind == CHANGE_DELETED)
        change->origin->selection = SELECT_MERGE;
    else if (change_other_end(change))
        take_with_new_dirs(change_other_end(change));
}

void discard_select(struct review *review, const struct strvec *paths)
{
    const struct change_vec *changes = &review->changes;

    VEC_EACH (struct change *, change, changes) {
        if (path_args_match(paths, change->path)) {
            change->selection = SELECT_MERGE;
            take_other_end(change);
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

static bool holds_commits(const struct review *now, const char *path)
{
    VEC_EACH (const struct pending_ref *, ref, &now->pending_refs) {
        if (path_is_within(ref->git_dir, path))
            return true;
    }
    return false;
}

static int discard_paths(struct session *session, const struct strvec *paths)
{
    AUTO_FREE struct update_step *steps = xzalloc((paths->count + 1) * sizeof *steps);

    VEC_EACH (const char *, path, paths)
        steps[path_at].path = path;
    return session_update(session, UPDATE_DISCARD, steps, paths->count);
}

/*
 * Directory mode changes the .git files of work trees to lead away from the real repository, so
 * those stay for as long as the session runs.
 */
static void list_pointers(const struct session *session, const struct changeset *changeset,
                          struct strvec *pointers)
{
    VEC_EACH (const struct touched_path *, touched, &changeset->touched_paths) {
        if (session->lock_fd < 0 && S_ISREG(touched->base.mode) && S_ISREG(touched->now.st_mode) &&
            strcmp(path_basename(touched->path), ".git") == 0)
            vec_push(pointers, touched->path);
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

/* The shortest start of `path` that holds none of the pointers, or NULL. */
static char *branch_off(const char *path, const struct strvec *pointers)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *head = xstrndup(path, (size_t)(end - path));
        if (!holds_any(head, pointers))
            return TAKE_PTR(head);
    }
    return NULL;
}

/* Appends the paths that make up all that the session has in `top`, less the pointers. */
static void list_all_in(const struct changeset *changeset, const char *top,
                        const struct strvec *pointers, struct strvec *paths)
{
    const char *last = NULL;

    if (!holds_any(top, pointers)) {
        vec_push(paths, xstrdup(top));
        return;
    }
    VEC_EACH (const struct touched_path *, touched, &changeset->touched_paths) {
        const char *path = touched->path;
        if (!path_is_within(path, top) || (last && path_is_within(path, last)))
            continue;
        char *branch = branch_off(path, pointers);
        if (branch)
            vec_push(paths, branch);
        last = branch;
    }
}

/* A path goes whole, with files that were merely touched, unless that would take commits. */
static void list_whole(const struct review *now, const struct strvec *paths,
                       const struct strvec *pointers, struct strvec *whole)
{
    VEC_EACH (const char *, path, paths) {
        if (!holds_commits(now, path))
            list_all_in(now->changeset, path, pointers, whole);
    }
    strvec_sort(whole);
}

int discard_selected(const struct review *review, const struct strvec *paths)
{
    /* The session may have made commits while the user was thinking. */
    AUTO_REVIEW struct review now = {0};
    AUTO_VEC struct strvec pointers = {0};
    AUTO_OWNED struct strvec whole = {0};
    AUTO_OWNED struct strvec doomed = {0};
    int r = review_quick(review->session, &now);

    if (r < 0)
        return r;
    list_pointers(now.session, now.changeset, &pointers);
    list_whole(&now, paths, &pointers, &whole);
    VEC_EACH (const struct change *, change, &review->changes) {
        if (change->selection == SELECT_MERGE && !path_args_match(&whole, change->path) &&
            !holds_commits(&now, change->path) && !holds_any(change->path, &pointers))
            vec_push(&doomed, xstrdup(change->path));
    }
    VEC_EACH (const struct change *, stale, &review->rewritten_same) {
        if (path_args_match(paths, stale->path) && !path_args_match(&whole, stale->path))
            vec_push(&doomed, xstrdup(stale->path));
    }
    VEC_EACH (const char *, path, &whole)
        vec_push(&doomed, xstrdup(path));
    return discard_paths(review->session, &doomed);
}

static int empty(struct session *session)
{
    AUTO_CHANGESET struct changeset *changeset = NULL;
    AUTO_VEC struct strvec pointers = {0};
    AUTO_OWNED struct strvec paths = {0};
    int r = changeset_read(session, &changeset);

    if (r < 0)
        return r;
    list_pointers(session, changeset, &pointers);
    list_all_in(changeset, "", &pointers, &paths);
    return discard_paths(session, &paths);
}

int discard_all(struct session *session)
{
    AUTO_SESSION struct session *outer = NULL;

    if (session->lock_fd >= 0)
        return session_remove(session);
    int r = gitdir_session_open(session, &outer);
    if (outer) {
        /* If a daemon holds the lock, the request goes to that. */
        session_lock(outer);
        r = session_update(outer, UPDATE_DISCARD, &(struct update_step){.path = ""}, 1);
    }
    if (r >= 0)
        r = kept_files_discard(session);
    return r < 0 ? r : empty(session);
}
