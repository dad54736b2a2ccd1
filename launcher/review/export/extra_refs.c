#include "review/export/extra_refs.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/export/commit_copies.h"
#include "review/export/ref_updates.h"

/* What has no name of its own goes by its id, which stays the same as others come and go. */
struct nameless {
    const char *word;
    const char *contents;
};

static const struct nameless STASH = {"stash", "a stash, for `git stash apply`"};
static const struct nameless LEFT = {"left", "commits that were left on no branch"};

/* Both answer as git_is_beyond() does. */
static int is_beyond_refs(const struct repo_export *export, const char *id, const char *except)
{
    AUTO_BUF struct buf exclusions = {0};

    dest_repo_exclude_refs(&export->dest, except, &exclusions);
    return git_is_beyond(&export->quarantine.work_git, copy_of(export, id), &exclusions);
}

static int is_beyond_moves(const struct repo_export *export, const char *id)
{
    AUTO_BUF struct buf exclusions = {0};

    dest_repo_exclude_refs(&export->dest, NULL, &exclusions);
    VEC_EACH (const struct ref_update *, update, &export->ref_updates)
        add_revision(&exclusions, "^", update->new);
    return git_is_beyond(&export->quarantine.work_git, copy_of(export, id), &exclusions);
}

static bool is_planned(const struct repo_export *export, const char *ref)
{
    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        if (strcmp(update->ref, ref) == 0)
            return true;
    }
    return false;
}

static void plan(struct repo_export *export, const char *suffix, const char *id,
                 const char *contents)
{
    AUTO_FREE char *commit = quarantine_peel(&export->quarantine, id, "commit");
    struct ref_update *update = ref_update_new(export, suffix);
    bool is_due = commit && !is_planned(export, update->ref);
    int r = is_due ? copies_make(export, commit) : 0;

    if (is_due && r == 0)
        ref_updates_add(export, update, copy_of(export, commit), contents);
    else
        ref_update_free(update);
    export->failure = export->failure ?: r;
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
    AUTO_FREE char *ref = ref_update_ref_name(export, suffix);
    AUTO_FREE char *shown = quote_name(name);
    AUTO_FREE char *contents = xasprintf("its branch %s", shown);
    bool is_current = export->head.branch && strcmp(export->head.branch, branch->name) == 0;

    if (refs_find(&export->dest.refs, ref) || (!is_current && is_agents_work(export, branch)))
        plan(export, suffix, branch->id, contents);
}

static bool is_in_project_too(const struct repo_export *export, const struct ref *ref)
{
    return same_id(refs_find(&export->dest.refs, ref->name), ref->id);
}

static void plan_tag(struct repo_export *export, const struct ref *tag, struct buf *tags)
{
    AUTO_FREE char *suffix = xasprintf("-tag-%s", tag->name + strlen(TAGS));
    AUTO_FREE char *name = quote_shell(tag->name + strlen(TAGS));
    AUTO_FREE char *top = quote_shell(export->dest.git.dir);
    AUTO_FREE char *git = *export->dest.repo_path ? xasprintf("git -C %s", top) : xstrdup("git");
    AUTO_FREE char *commit = quarantine_peel(&export->quarantine, tag->id, "commit");
    int is_beyond = is_beyond_moves(export, commit ?: tag->id);

    if (is_beyond < 0 || !quarantine_session_wrote(&export->quarantine, tag->id))
        return;
    if (is_beyond)
        plan(export, suffix, tag->id, "a commit that only a tag leads to");
    /* It would take commits along that then are on no branch. */
    if (ref_updates_have_refusal(export))
        return;
    add_revision(tags, "", tag->id);
    const char *copy = copy_of(export, commit);
    vec_push(&export->report->lines, xasprintf("To have the session's tag too: %s tag -- %s %s",
                                               git, name, copy == commit ? tag->id : copy));
}

static void plan_by_id(struct repo_export *export, const char *id, const struct nameless *kind)
{
    AUTO_FREE char *suffix = xasprintf("-%s-%.9s", kind->word, id);

    plan(export, suffix, id, kind->contents);
}

/*
 * The user's own are among the ids, but known and not made in the session. The last come first:
 * they may hold the others.
 */
static void plan_unknown(struct repo_export *export, const struct strvec *ids,
                         const struct nameless *kind)
{
    AUTO_FREE bool *known = xzalloc((ids->count + 1) * sizeof *known);
    AUTO_BUF struct buf lines = {0};

    VEC_EACH (const char *, id, ids)
        add_revision(&lines, "", id);
    if (ids->count > 0)
        git_has_objects(export->dest.common_dir, &lines, known, ids->count);
    for (size_t i = ids->count; i-- > 0;) {
        const char *id = ids->items[i];
        bool is_agents = !known[i] || session_wrote_object(export->files.changeset,
                                                           export->files.common_dir, id);
        if (is_agents && is_beyond_moves(export, id) > 0)
            plan_by_id(export, id, kind);
    }
}

/* Those of other repositories are among them, and fall out later: this quarantine lacks them. */
static void list_abandoned(const struct repo_export *export, struct strvec *ids)
{
    const struct git_files *files = &export->files;
    struct changeset *work_tree = export->review->changeset;
    const struct git_store store = {files->session, files->changeset,
                                    files->session == export->review->session ? "" : ".git",
                                    work_tree, export->review->session->project};
    AUTO_VEC struct pending_ref_vec dangling = {0};

    dangling_find(&store, &dangling);
    VEC_EACH (struct pending_ref *, stray, &dangling) {
        if (!stray->is_contents)
            vec_push(ids, xstrdup(stray->id));
        pending_ref_free(stray);
    }
    VEC_EACH (const struct pending_ref *, ref, &export->review->pending_refs) {
        if (starts_with(ref->name, "worktrees/") && *ref->id && !ref->is_contents)
            vec_push(ids, xstrdup(ref->id));
    }
}

/* Here too, those of other repositories fall out later. */
static void list_autostashes(const struct repo_export *export, struct strvec *ids)
{
    VEC_EACH (const struct pending_ref *, ref, &export->review->pending_refs) {
        AUTO_FREE char *path = path_join(ref->git_dir, ref->name);
        if (find_autostash(path) && *ref->id)
            vec_push(ids, xstrdup(ref->id));
    }
}

/* Appends the commits that a branch has now, and that none will have after the moves. */
static void list_dropped(const struct repo_export *export, struct buf *dropped)
{
    AUTO_BUF struct buf revisions = {0};

    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        add_revision(&revisions, "", update->state == REF_UPDATE_DUE ? update->old : NULL);
        add_revision(&revisions, "^", update->new);
    }
    VEC_EACH (const struct ref *, ref, &export->dest.refs)
        add_revision(&revisions, "^", is_planned(export, ref->name) ? NULL : ref->id);
    git_test(&export->quarantine.work_git,
             (struct git_call){WORDS("rev-list", "--stdin"), &revisions, .output = dropped});
}

/* Those that an earlier run has brought count too, if their branch is about to leave them. */
static void plan_abandoned(struct repo_export *export)
{
    AUTO_OWNED struct strvec ids = {0};
    AUTO_BUF struct buf dropped = {0};

    list_abandoned(export, &ids);
    plan_unknown(export, &ids, &LEFT);
    if (ids.count > 0)
        list_dropped(export, &dropped);
    for (size_t i = ids.count; dropped.length > 0 && i-- > 0;) {
        if (!strstr(dropped.data, copy_of(export, ids.items[i])))
            continue;
        plan_by_id(export, ids.items[i], &LEFT);
        buf_clear(&dropped);
        list_dropped(export, &dropped);
    }
}

int extra_refs_plan(struct repo_export *export, struct buf *tags)
{
    AUTO_OWNED struct strvec ids = {0};

    VEC_EACH (const struct ref *, ref, &export->session_refs) {
        if (starts_with(ref->name, HEADS) && !is_in_project_too(export, ref))
            plan_branch(export, ref);
    }
    if (export->request->purpose == EXPORT_AUTOCOMMIT || !export->files.changeset)
        return export->failure;
    refs_stashes(&export->files, &ids);
    list_autostashes(export, &ids);
    plan_unknown(export, &ids, &STASH);
    VEC_EACH (const struct ref *, ref, &export->session_refs) {
        if (starts_with(ref->name, TAGS) && !is_in_project_too(export, ref))
            plan_tag(export, ref, tags);
    }
    plan_abandoned(export);
    return export->failure;
}
