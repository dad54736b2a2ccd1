#include "review/export/head_commit.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/export/ref_updates.h"
#include "review/export/write_tree.h"

#include <string.h>

struct draft {
    const struct repo_export *export;
    const char *head;
    char *tree; /* the view's */
    bool is_clean;
};

static void draft_clear(struct draft *draft)
{
    free(draft->tree);
}

static bool has_tree(const struct draft *draft, const char *commit)
{
    AUTO_FREE char *tree = quarantine_peel(&draft->export->quarantine, commit, "tree");

    return same_id(tree, draft->tree);
}

/* Whether the last commit will do again. It keeps its message, unless another is asked for. */
static bool is_current(const struct draft *draft, const char *commit)
{
    const char *wanted = draft->export->request->message;

    if (!has_tree(draft, commit))
        return false;
    AUTO_FREE char *message = wanted
                                  ? git_line(&draft->export->quarantine.work_git,
                                             WORDS("rev-list", "-1", "--format=%B", commit, "--"))
                                  : NULL;
    AUTO_FREE char *expected = xasprintf("commit %s\n%s%s", commit, wanted ?: "",
                                         wanted && ends_with(wanted, "\n") ? "" : "\n");
    return !wanted || (message && strcmp(message, expected) == 0);
}

static bool is_empty_tree(const struct draft *draft)
{
    AUTO_BUF struct buf listing = {0};

    return git_test(&draft->export->quarantine.work_git,
                    (struct git_call){WORDS("ls-tree", draft->tree), .output = &listing}) &&
           listing.length == 0;
}

static char *identity_setting(const struct dest_repo *dest, const char *key, const char *fallback)
{
    const char *value = dest_repo_config(dest, key);

    return xasprintf("%s=%s", key, value && *value ? value : fallback);
}

static int keep(const char *commit, char **id)
{
    *id = xstrdup(commit);
    return 0;
}

/* Either parent may be NULL. */
static int commit(const struct draft *draft, const char *first, const char *second, char **id)
{
    const struct repo_export *export = draft->export;
    AUTO_FREE char *name = identity_setting(&export->dest, "user.name", "gym");
    AUTO_FREE char *email = identity_setting(&export->dest, "user.email", "gym@localhost");
    AUTO_FREE char *message = xasprintf("%s of gym session %s",
                                        is_autocommit(export) ? "Snapshot" : "Uncommitted changes",
                                        export->review->session->name);
    AUTO_BUF struct buf line = {0};
    /* The arguments end at the first NULL. */
    int r =
        git_do(&export->quarantine.work_git,
               (struct git_call){WORDS("-c", name, "-c", email, "commit-tree", "-m",
                                       export->request->message ?: message, draft->tree,
                                       first ? "-p" : NULL, first, second ? "-p" : NULL, second),
                                 .output = &line});

    if (r < 0)
        return r;
    line.data[strcspn(line.data, "\n")] = '\0';
    return is_object_id(line.data) ? keep(line.data, id) : fail(-EIO, "git has made no commit");
}

static bool sits_on_head(const struct draft *draft, const char *id)
{
    AUTO_FREE char *all_parents = xasprintf("%s^@", id);
    AUTO_FREE char *parents =
        git_line(&draft->export->quarantine.work_git, WORDS("rev-parse", all_parents));

    return draft->head ? same_id(parents, draft->head) : !parents;
}

/* HEAD and at most one commit, which takes the place of the last such. */
static int tip_on_head(const struct draft *draft, const char *last, char **id)
{
    if (draft->is_clean && draft->head)
        return keep(draft->head, id);
    if (last && is_current(draft, last) && sits_on_head(draft, last))
        return keep(last, id);
    return commit(draft, draft->head, NULL, id);
}

/* The autocommits are the first parents, and new commits of the agent's come in as second ones. */
static int tip_on_last(const struct draft *draft, const char *last, char **id)
{
    const struct git *bench = &draft->export->quarantine.work_git;

    if (git_is_ancestor(bench, last, draft->head))
        return tip_on_head(draft, NULL, id);
    bool has_head = !draft->head || git_is_ancestor(bench, draft->head, last);
    if (has_head && is_current(draft, last))
        return keep(last, id);
    return commit(draft, last, has_head ? NULL : draft->head, id);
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
static bool is_worth_a_branch(const struct draft *draft)
{
    const struct repo_export *export = draft->export;

    if (!is_autocommit(export) && !*export->dest.repo_path)
        return draft->head || !draft->is_clean;
    return (!draft->is_clean && export->review->changes.count > 0) || head_is_new(export);
}

static const char *contents_of(const struct draft *draft, const char *id, bool has_autocommits)
{
    if (same_id(id, draft->head))
        return "the session's HEAD";
    return has_autocommits ? "the session's HEAD, and snapshots of the view"
                           : "the session's HEAD, and a commit of what is uncommitted";
}

int head_commit_plan(struct repo_export *export, const struct ref_vec *inner_tips)
{
    AUTO(draft_clear) struct draft draft = {.export = export, .head = export->head.id};
    AUTO_FREE char *id = NULL;
    int r = write_view_tree(export, inner_tips, &draft.tree);

    if (r < 0)
        return r;
    draft.is_clean = draft.head ? has_tree(&draft, draft.head) : is_empty_tree(&draft);

    struct ref_update *update = ref_update_new(export, "");
    bool has_autocommits = update->has_autocommits || is_autocommit(export);
    if (update->last && has_autocommits) {
        vec_push(&update->kept, xstrdup(update->last));
        r = tip_on_last(&draft, update->last, &id);
    } else if (update->last || inner_tips->count > 0 || is_worth_a_branch(&draft)) {
        r = tip_on_head(&draft, update->last, &id);
    }
    if (export->request->message && !*export->dest.repo_path && same_id(id, draft.head))
        vec_push(&export->report->lines,
                 xstrdup("The session has nothing uncommitted, so the message was not used."));
    if (id)
        ref_updates_add(export, update, id, contents_of(&draft, id, has_autocommits));
    else
        ref_update_free(update);
    return r;
}
