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

static bool is_empty_tree(const struct view_tree *view)
{
    AUTO_BUF struct buf listing = {0};

    return git_test(&view->export->quarantine.work_git,
                    (struct git_call){WORDS("ls-tree", view->tree), .output = &listing}) &&
           listing.length == 0;
}

static char *identity_setting(const struct dest_repo *dest, const char *key, const char *fallback)
{
    const char *value = dest_repo_config(dest, key);

    return xasprintf("%s=%s", key, value && *value ? value : fallback);
}

static int reuse(const char *commit, char **id)
{
    *id = xstrdup(commit);
    return 0;
}

/* Commits the view's tree. Either parent may be NULL. */
static int commit_tree(const struct view_tree *view, const char *first, const char *second,
                       char **id)
{
    const struct repo_export *export = view->export;
    AUTO_FREE char *name = identity_setting(&export->dest, "user.name", "gym");
    AUTO_FREE char *email = identity_setting(&export->dest, "user.email", "gym@localhost");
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

/* Chooses HEAD, or one commit on top of it, which replaces the `last` such commit. */
static int tip_on_head(const struct view_tree *view, const char *last, char **id)
{
    if (view->is_clean && view->head)
        return reuse(view->head, id);
    if (last && is_current(view, last) && sits_on_head(view, last))
        return reuse(last, id);
    return commit_tree(view, view->head, NULL, id);
}

/* The autocommits are the first parents, and the agent's new commits come in as second parents. */
static int tip_on_last(const struct view_tree *view, const char *last, char **id)
{
    const struct git *git = &view->export->quarantine.work_git;

    if (git_is_ancestor(git, last, view->head))
        return tip_on_head(view, NULL, id);
    bool has_head = !view->head || git_is_ancestor(git, view->head, last);
    if (has_head && is_current(view, last))
        return reuse(last, id);
    return commit_tree(view, last, has_head ? NULL : view->head, id);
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

static const char *describe(const struct view_tree *view, const char *id, bool has_autocommits)
{
    if (same_id(id, view->head))
        return "the session's HEAD";
    return has_autocommits ? "the session's HEAD, and snapshots of the view"
                           : "the session's HEAD, and a commit of what is uncommitted";
}

int plan_main_branch(struct repo_export *export)
{
    AUTO_FREE char *tree = NULL;
    AUTO_FREE char *id = NULL;
    int r = build_view_tree(export, &tree);

    if (r < 0)
        return r;
    struct view_tree view = {export, export->head.id, .tree = tree};
    view.is_clean = view.head ? has_tree(&view, view.head) : is_empty_tree(&view);

    struct ref_update *update = ref_update_new(export, "");
    bool has_autocommits = update->has_autocommits || is_autocommit(export);
    if (update->last && has_autocommits) {
        vec_push(&update->kept, xstrdup(update->last));
        r = tip_on_last(&view, update->last, &id);
    } else if (update->last || export->inner_tips.count > 0 || is_worth_a_branch(&view)) {
        r = tip_on_head(&view, update->last, &id);
    }
    if (export->request->message && !*export->dest.repo_path && same_id(id, view.head))
        vec_push(&export->summary->lines,
                 xstrdup("The session has nothing uncommitted, so the message was not used."));
    if (id)
        ref_updates_add(export, update, id, describe(&view, id, has_autocommits));
    else
        ref_update_free(update);
    return r;
}
