/* Branches for what a session has beside its HEAD: branches, tags, stashes and dangling commits. */
#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/export/repo_export.h"

/* A kind of commit that has no name. Its branch is named by its id, which never changes. */
struct unnamed_kind {
    const char *word;
    const char *description;
};

static const struct unnamed_kind STASH = {"stash", "a stash, for `git stash apply`"};
static const struct unnamed_kind DANGLING = {"left", "commits that were left on no branch"};

/* Asks git_is_beyond() about the destination's refs, less those that start with `except`. */
static int is_beyond_refs(const struct repo_export *export, const char *id, const char *except)
{
    AUTO_BUF struct buf exclusions = {0};

    dest_repo_exclude_refs(&export->dest, except, &exclusions);
    return git_is_beyond(&export->quarantine.work_git, copy_of(export, id), &exclusions);
}

/* Asks git_is_beyond() about the destination's refs and the branches that are planned so far. */
static int is_beyond_updates(const struct repo_export *export, const char *id)
{
    AUTO_BUF struct buf exclusions = {0};

    dest_repo_exclude_refs(&export->dest, NULL, &exclusions);
    VEC_EACH (const struct ref_update *, update, &export->ref_updates)
        add_git_line(&exclusions, "^", update->new);
    return git_is_beyond(&export->quarantine.work_git, copy_of(export, id), &exclusions);
}

static void plan_update(struct repo_export *export, const char *suffix, const char *id,
                        const char *description)
{
    AUTO_FREE char *commit = quarantine_peel(&export->quarantine, id, "commit");
    struct ref_update *update = ref_update_new(export, suffix);
    bool is_due = commit && !vec_scan_by(&export->ref_updates, ref, update->ref);
    int r = is_due ? rewrite_history(export, commit) : 0;

    if (is_due && r == 0)
        ref_updates_add(export, update, copy_of(export, commit), description);
    else
        ref_update_free(update);
    export->extra_error = export->extra_error ?: r;
}

/*
 * The session also has the branches that the project had when it began. If the user has since
 * rewritten or deleted one, it is on no branch of the project's, and still not the agent's work.
 */
static bool is_agents_work(const struct repo_export *export, const struct ref *branch)
{
    if (is_beyond_refs(export, branch->id, GYM_HEADS) <= 0)
        return false;
    if (is_beyond_refs(export, branch->id, NULL) == 0)
        return !starts_with(branch->name, GYM_HEADS);
    return quarantine_session_wrote(&export->quarantine, branch->id);
}

static void plan_branch(struct repo_export *export, const struct ref *branch)
{
    const char *name = branch->name + strlen(HEADS);
    AUTO_FREE char *suffix = xasprintf("-%s", name);
    AUTO_FREE char *ref = gym_branch_ref(export, suffix);
    AUTO_FREE char *shown = quote_name(name);
    AUTO_FREE char *description = xasprintf("its branch %s", shown);
    bool is_current = export->head.branch && strcmp(export->head.branch, branch->name) == 0;

    if (refs_find(&export->dest.refs, ref) || (!is_current && is_agents_work(export, branch)))
        plan_update(export, suffix, branch->id, description);
}

static bool is_in_project_too(const struct repo_export *export, const struct ref *ref)
{
    return same_id(refs_find(&export->dest.refs, ref->name), ref->id);
}

/* A pushed tag is a name in everyone's repository, so gym only prints the command that makes it. */
static void plan_tag(struct repo_export *export, const struct ref *tag)
{
    AUTO_FREE char *suffix = xasprintf("-tag-%s", tag->name + strlen(TAGS));
    AUTO_FREE char *name = quote_shell(tag->name + strlen(TAGS));
    AUTO_FREE char *top = quote_shell(export->dest.git.dir);
    AUTO_FREE char *git = *export->dest.repo_path ? xasprintf("git -C %s", top) : xstrdup("git");
    AUTO_FREE char *commit = quarantine_peel(&export->quarantine, tag->id, "commit");
    int is_beyond = is_beyond_updates(export, commit ?: tag->id);

    if (is_beyond < 0 || !quarantine_session_wrote(&export->quarantine, tag->id))
        return;
    if (is_beyond)
        plan_update(export, suffix, tag->id, "a commit that only a tag leads to");
    /* The tag's object would bring commits along that then are on no branch. */
    if (ref_updates_have_refusal(export))
        return;
    add_git_line(&export->tag_ids, "", tag->id);
    const char *copy = copy_of(export, commit);
    vec_push(&export->summary->lines, xasprintf("To have the session's tag too: %s tag -- %s %s",
                                                git, name, copy == commit ? tag->id : copy));
}

static void plan_by_id(struct repo_export *export, const char *id, const struct unnamed_kind *kind)
{
    AUTO_FREE char *suffix = xasprintf("-%s-%.9s", kind->word, id);

    plan_update(export, suffix, id, kind->description);
}

/*
 * Plans a branch for each of `ids` that is the agent's: the user's own are known to the
 * destination, and were not written by the session. The last ids go first, since they may hold the
 * others.
 */
static void plan_unknown(struct repo_export *export, const struct strvec *ids,
                         const struct unnamed_kind *kind)
{
    AUTO_VEC struct strvec lacking = {0};

    git_list_lacking(export->dest.common_dir, ids, &lacking);
    strvec_sort(&lacking);
    for (size_t i = ids->count; i-- > 0;) {
        const char *id = ids->items[i];
        bool is_agents =
            strvec_has(&lacking, id) ||
            session_wrote_object(export->files.changeset, export->files.common_dir, id);
        if (is_agents && is_beyond_updates(export, id) > 0)
            plan_by_id(export, id, kind);
    }
}

/* The list has other repositories' commits too. Those drop out, since the quarantine lacks them. */
static void list_dangling(const struct repo_export *export, struct strvec *ids)
{
    const struct git_files *files = &export->files;
    struct changeset *work_tree = export->review->changeset;
    const struct git_store store = {files->session, files->changeset,
                                    files->session == export->review->session ? "" : ".git",
                                    work_tree, export->review->session->project};
    AUTO_PENDING_REFS struct pending_ref_vec dangling = {0};

    dangling_find(&store, &dangling);
    VEC_EACH (const struct pending_ref *, found, &dangling)
        vec_push(ids, xstrdup(found->id));
    VEC_EACH (const struct pending_ref *, ref, &export->review->pending_refs) {
        if (starts_with(ref->name, "worktrees/") && *ref->id && !ref->is_contents)
            vec_push(ids, xstrdup(ref->id));
    }
}

/* Appends the commits that a branch has now, and that none will have after the updates. */
static void list_dropped(const struct repo_export *export, struct buf *dropped)
{
    AUTO_BUF struct buf revisions = {0};

    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        add_git_line(&revisions, "", update->state == REF_UPDATE_DUE ? update->old : NULL);
        add_git_line(&revisions, "^", update->new);
    }
    VEC_EACH (const struct ref *, ref, &export->dest.refs)
        add_git_line(&revisions, "^",
                     vec_scan_by(&export->ref_updates, ref, ref->name) ? NULL : ref->id);
    git_test(&export->quarantine.work_git, WORDS("rev-list", "--stdin"), &revisions, dropped);
}

/* A commit from an earlier export counts too, if its branch is about to leave it. */
static void plan_dangling(struct repo_export *export)
{
    AUTO_OWNED struct strvec ids = {0};
    AUTO_BUF struct buf dropped = {0};

    list_dangling(export, &ids);
    plan_unknown(export, &ids, &DANGLING);
    if (ids.count > 0)
        list_dropped(export, &dropped);
    for (size_t i = ids.count; dropped.length > 0 && i-- > 0;) {
        if (!strstr(dropped.data, copy_of(export, ids.items[i])))
            continue;
        plan_by_id(export, ids.items[i], &DANGLING);
        buf_clear(&dropped);
        list_dropped(export, &dropped);
    }
}

int plan_extra_branches(struct repo_export *export)
{
    AUTO_OWNED struct strvec ids = {0};

    VEC_EACH (const struct ref *, ref, &export->session_refs) {
        if (starts_with(ref->name, HEADS) && !is_in_project_too(export, ref))
            plan_branch(export, ref);
    }
    if (export->request->purpose == EXPORT_AUTOCOMMIT || !export->files.changeset)
        return export->extra_error;
    refs_stashes(&export->files, &ids);
    /* As in list_dangling(), other repositories' stashes drop out later. */
    VEC_EACH (const struct pending_ref *, ref, &export->review->pending_refs) {
        AUTO_FREE char *path = path_join(ref->git_dir, ref->name);
        if (find_autostash(path) && *ref->id)
            vec_push(&ids, xstrdup(ref->id));
    }
    plan_unknown(export, &ids, &STASH);
    VEC_EACH (const struct ref *, ref, &export->session_refs) {
        if (starts_with(ref->name, TAGS) && !is_in_project_too(export, ref))
            plan_tag(export, ref);
    }
    plan_dangling(export);
    return export->extra_error;
}
