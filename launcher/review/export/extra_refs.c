#include "review/export/extra_refs.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "review/changes/dangling.h"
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
static int is_beyond_refs(const struct branch_job *job, const char *id, const char *except)
{
    AUTO_BUF struct buf exclusions = {0};

    target_exclude_refs(&job->target, except, &exclusions);
    return git_is_beyond(&job->workshop.bench, copy_of(job, id), &exclusions);
}

static int is_beyond_moves(const struct branch_job *job, const char *id)
{
    AUTO_BUF struct buf exclusions = {0};

    target_exclude_refs(&job->target, NULL, &exclusions);
    VEC_EACH (const struct move *, move, &job->moves)
        add_revision(&exclusions, "^", move->new);
    return git_is_beyond(&job->workshop.bench, copy_of(job, id), &exclusions);
}

static bool is_planned(const struct branch_job *job, const char *ref)
{
    VEC_EACH (const struct move *, move, &job->moves) {
        if (strcmp(move->ref, ref) == 0)
            return true;
    }
    return false;
}

static void plan(struct branch_job *job, const char *suffix, const char *id, const char *contents)
{
    AUTO_FREE char *commit = workshop_peel(&job->workshop, id, "commit");
    struct move *move = move_new(job, suffix);
    bool is_due = commit && !is_planned(job, move->ref);
    int r = is_due ? copies_make(job, commit) : 0;

    if (is_due && r == 0)
        moves_add(job, move, copy_of(job, commit), contents);
    else
        move_free(move);
    job->failure = job->failure ?: r;
}

/*
 * The session also has the branches that the project had when it began. If the user has since
 * rewritten or deleted one, it is on no branch of the project's, and still not the agent's work.
 */
static bool is_agents_work(const struct branch_job *job, const struct ref *branch)
{
    if (is_beyond_refs(job, branch->id, GYM_HEADS) <= 0)
        return false;
    if (is_beyond_refs(job, branch->id, NULL) == 0)
        return !starts_with(branch->name, GYM_HEADS);
    return workshop_session_wrote(&job->workshop, branch->id);
}

static void plan_branch(struct branch_job *job, const struct ref *branch)
{
    const char *name = branch->name + strlen(HEADS);
    AUTO_FREE char *suffix = xasprintf("-%s", name);
    AUTO_FREE char *ref = move_ref_name(job, suffix);
    AUTO_FREE char *shown = quote_name(name);
    AUTO_FREE char *contents = xasprintf("its branch %s", shown);
    bool is_current = job->head.branch && strcmp(job->head.branch, branch->name) == 0;

    if (refs_find(&job->target.refs, ref) || (!is_current && is_agents_work(job, branch)))
        plan(job, suffix, branch->id, contents);
}

static bool is_in_project_too(const struct branch_job *job, const struct ref *ref)
{
    return same_id(refs_find(&job->target.refs, ref->name), ref->id);
}

static void plan_tag(struct branch_job *job, const struct ref *tag, struct buf *tags)
{
    AUTO_FREE char *suffix = xasprintf("-tag-%s", tag->name + strlen(TAGS));
    AUTO_FREE char *name = quote_shell(tag->name + strlen(TAGS));
    AUTO_FREE char *top = quote_shell(job->target.git.dir);
    AUTO_FREE char *git = *job->target.place ? xasprintf("git -C %s", top) : xstrdup("git");
    AUTO_FREE char *commit = workshop_peel(&job->workshop, tag->id, "commit");
    int is_beyond = is_beyond_moves(job, commit ?: tag->id);

    if (is_beyond < 0 || !workshop_session_wrote(&job->workshop, tag->id))
        return;
    if (is_beyond)
        plan(job, suffix, tag->id, "a commit that only a tag leads to");
    /* It would take commits along that then are on no branch. */
    if (moves_have_refusal(job))
        return;
    add_revision(tags, "", tag->id);
    const char *copy = copy_of(job, commit);
    vec_push(&job->report->lines, xasprintf("To have the session's tag too: %s tag -- %s %s", git,
                                            name, copy == commit ? tag->id : copy));
}

static void plan_by_id(struct branch_job *job, const char *id, const struct nameless *kind)
{
    AUTO_FREE char *suffix = xasprintf("-%s-%.9s", kind->word, id);

    plan(job, suffix, id, kind->contents);
}

/*
 * The user's own are among the ids, but known and not made in the session. The last come first:
 * they may hold the others.
 */
static void plan_unknown(struct branch_job *job, const struct vec *ids, const struct nameless *kind)
{
    AUTO_FREE bool *known = xzalloc((ids->count + 1) * sizeof *known);
    AUTO_BUF struct buf lines = {0};

    VEC_EACH (const char *, id, ids)
        add_revision(&lines, "", id);
    if (ids->count > 0)
        git_has_objects(job->target.common_dir, &lines, known, ids->count);
    for (size_t i = ids->count; i-- > 0;) {
        const char *id = ids->items[i];
        bool is_agents =
            !known[i] || commits_made_in(job->files.snapshot, job->files.common_dir, id);
        if (is_agents && is_beyond_moves(job, id) > 0)
            plan_by_id(job, id, kind);
    }
}

/* Those of other repositories are among them, and fall out later: this workshop lacks them. */
static void list_abandoned(const struct branch_job *job, struct vec *ids)
{
    const struct git_files *files = &job->files;
    struct snapshot *work_tree = job->review->snapshot;
    const struct git_store store = {files->session, files->snapshot,
                                    files->session == job->review->session ? "" : ".git", work_tree,
                                    job->review->session->project};
    AUTO_VEC struct vec strays = {0};

    strays_find(&store, &strays);
    VEC_EACH (struct waiting_ref *, stray, &strays) {
        if (!stray->is_contents)
            vec_push(ids, xstrdup(stray->id));
        waiting_ref_free(stray);
    }
    VEC_EACH (const struct waiting_ref *, ref, &job->review->waiting) {
        if (starts_with(ref->name, "worktrees/") && *ref->id && !ref->is_contents)
            vec_push(ids, xstrdup(ref->id));
    }
}

/* Here too, those of other repositories fall out later. */
static void list_autostashes(const struct branch_job *job, struct vec *ids)
{
    VEC_EACH (const struct waiting_ref *, ref, &job->review->waiting) {
        AUTO_FREE char *path = path_join(ref->git_dir, ref->name);
        if (find_autostash(path) && *ref->id)
            vec_push(ids, xstrdup(ref->id));
    }
}

/* Appends the commits that a branch has now, and that none will have after the moves. */
static void list_dropped(const struct branch_job *job, struct buf *dropped)
{
    AUTO_BUF struct buf revisions = {0};

    VEC_EACH (const struct move *, move, &job->moves) {
        add_revision(&revisions, "", move->state == MOVE_DUE ? move->old : NULL);
        add_revision(&revisions, "^", move->new);
    }
    VEC_EACH (const struct ref *, ref, &job->target.refs)
        add_revision(&revisions, "^", is_planned(job, ref->name) ? NULL : ref->id);
    git_affirms(&job->workshop.bench,
                (struct git_call){WORDS("rev-list", "--stdin"), &revisions, .output = dropped});
}

/* Those that an earlier run has brought count too, if their branch is about to leave them. */
static void plan_abandoned(struct branch_job *job)
{
    AUTO_STRINGS struct vec ids = {0};
    AUTO_BUF struct buf dropped = {0};

    list_abandoned(job, &ids);
    plan_unknown(job, &ids, &LEFT);
    if (ids.count > 0)
        list_dropped(job, &dropped);
    for (size_t i = ids.count; dropped.length > 0 && i-- > 0;) {
        if (!strstr(dropped.data, copy_of(job, ids.items[i])))
            continue;
        plan_by_id(job, ids.items[i], &LEFT);
        buf_clear(&dropped);
        list_dropped(job, &dropped);
    }
}

int sidelines_plan(struct branch_job *job, struct buf *tags)
{
    AUTO_STRINGS struct vec ids = {0};

    VEC_EACH (const struct ref *, ref, &job->session_refs) {
        if (starts_with(ref->name, HEADS) && !is_in_project_too(job, ref))
            plan_branch(job, ref);
    }
    if (job->request->purpose == BRANCH_SNAPSHOT || !job->files.snapshot)
        return job->failure;
    refs_stashes(&job->files, &ids);
    list_autostashes(job, &ids);
    plan_unknown(job, &ids, &STASH);
    VEC_EACH (const struct ref *, ref, &job->session_refs) {
        if (starts_with(ref->name, TAGS) && !is_in_project_too(job, ref))
            plan_tag(job, ref, tags);
    }
    plan_abandoned(job);
    return job->failure;
}
