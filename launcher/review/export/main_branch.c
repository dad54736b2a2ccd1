/* The branch gym/NAME: the session's HEAD, and on top of that a commit of what is uncommitted. */
#include "lib/alloc.h"
#include "lib/str.h"
#include "review/export/repo_export.h"

#include <string.h>

/* The tree of the view, and the session's HEAD, which is NULL if it is unborn. */
struct view_tree {
    const struct repo_export *export;
    const char *head;
    const char *tree;
    bool is_clean; /* `head` has that very tree */
};

static bool has_tree(const struct view_tree *view, const char *commit)
{
    AUTO_FREE char *tree = quarantine_peel(&view->export->quarantine, commit, "tree");

    return same_id(tree, view->tree);
}

/* Whether gym's last commit will do again. It keeps its message, unless another is asked for. */
static bool is_current(const struct view_tree *view, const char *commit)
{
    const char *wanted = view->export->request->message;

    if (!has_tree(view, commit))
        return false;
    if (!wanted)
        return true;
    AUTO_FREE char *message = git_line(&view->export->quarantine.work_git,
                                       WORDS("rev-list", "-1", "--format=%B", commit, "--"));
    AUTO_FREE char *expected =
        xasprintf("commit %s\n%s%s", commit, wanted, ends_with(wanted, "\n") ? "" : "\n");
    return message && strcmp(message, expected) == 0;
}

/* Commits the view's tree. Either parent may be NULL. */
static int commit_tree(const struct view_tree *view, const char *first, const char *second,
                       char **id)
{
    const struct repo_export *export = view->export;
    const char *user = dest_repo_config(&export->dest, "user.name");
    const char *address = dest_repo_config(&export->dest, "user.email");
    AUTO_FREE char *name = xasprintf("user.name=%s", user && *user ? user : "gym");
    AUTO_FREE char *email =
        xasprintf("user.email=%s", address && *address ? address : "gym@localhost");
    AUTO_FREE char *message = xasprintf("%s of gym session %s",
                                        is_autocommit(export) ? "Snapshot" : "Uncommitted changes",
                                        export->review->session->name);

    /* The arguments end at the first NULL. */
    return git_make(&export->quarantine.work_git,
                    WORDS("-c", name, "-c", email, "commit-tree", "-m",
                          export->request->message ?: message, view->tree, first ? "-p" : NULL,
                          first, second ? "-p" : NULL, second),
                    NULL, "commit", id);
}

static bool sits_on_head(const struct view_tree *view, const char *id)
{
    AUTO_FREE char *all_parents = xasprintf("%s^@", id);
    AUTO_FREE char *parents =
        git_line(&view->export->quarantine.work_git, WORDS("rev-parse", all_parents));

    return view->head ? same_id(parents, view->head) : !parents;
}

/*
 * Chooses HEAD, or one commit on top of it, which replaces the `last` such commit. If that is an
 * autocommit, it stays as the first parent, and the agent's new commits come in as the second.
 */
static int choose_tip(const struct view_tree *view, const char *last, bool keeps_last, char **id)
{
    const struct git *git = &view->export->quarantine.work_git;

    if (keeps_last && !git_is_ancestor(git, last, view->head)) {
        bool has_head = !view->head || git_is_ancestor(git, view->head, last);
        if (!has_head || !is_current(view, last))
            return commit_tree(view, last, has_head ? NULL : view->head, id);
        *id = xstrdup(last);
    } else if (view->is_clean && view->head) {
        *id = xstrdup(view->head);
    } else if (last && !keeps_last && is_current(view, last) && sits_on_head(view, last)) {
        *id = xstrdup(last);
    } else {
        return commit_tree(view, view->head, NULL, id);
    }
    return 0;
}

static bool head_is_new(const struct repo_export *export)
{
    AUTO_BUF struct buf exclusions = {0};

    if (!export->head.id || same_id(export->head.id, export->dest.head))
        return false;
    dest_repo_exclude_refs(&export->dest, NULL, &exclusions);
    return git_is_beyond(&export->quarantine.work_git, export->head.id, &exclusions) > 0;
}

/* Only a request makes a branch that holds nothing of the session's, and only in the project. */
static bool is_worth_a_branch(const struct view_tree *view)
{
    const struct repo_export *export = view->export;

    if (!is_autocommit(export) && !*export->dest.repo_path)
        return view->head || !view->is_clean;
    return (!view->is_clean && export->review->changes.count > 0) || head_is_new(export);
}

int plan_main_branch(struct repo_export *export)
{
    AUTO_FREE char *tree = NULL;
    AUTO_FREE char *id = NULL;
    int r = build_view_tree(export, &tree);

    if (r < 0)
        return r;
    struct view_tree view = {export, export->head.id, .tree = tree};
    AUTO_BUF struct buf listing = {0};
    view.is_clean = view.head ? has_tree(&view, view.head)
                              : git_test(&export->quarantine.work_git, WORDS("ls-tree", tree), NULL,
                                         &listing) &&
                                    listing.length == 0;

    struct ref_update *update = ref_update_new(export, "");
    bool has_autocommits = update->has_autocommits || is_autocommit(export);
    if (update->last && has_autocommits)
        vec_push(&update->kept, xstrdup(update->last));
    if (update->last || export->inner_tips.count > 0 || is_worth_a_branch(&view))
        r = choose_tip(&view, update->last, update->last && has_autocommits, &id);
    if (export->request->message && !*export->dest.repo_path && same_id(id, view.head))
        vec_push(&export->summary->lines,
                 xstrdup("The session has nothing uncommitted, so the message was not used."));
    const char *description = has_autocommits
                                  ? "the session's HEAD, and snapshots of the view"
                                  : "the session's HEAD, and a commit of what is uncommitted";
    if (id)
        ref_updates_add(export, update, id,
                        same_id(id, view.head) ? "the session's HEAD" : description);
    else
        ref_update_free(update);
    return r;
}
