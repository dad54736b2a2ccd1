#include "review/export/export.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/pin/pin.h"
#include "review/changes/users_work/lost_edits.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/export/lfs.h"
#include "review/export/repo_export.h"

#include <fcntl.h>

enum {
    MAX_TRIES = 4,
    QUIET_WAIT_MS = 5000,
};

/* One try at all of a session's repositories. A running session's git can force another. */
struct export_pass {
    const struct export_request *request;
    struct branch_summary *summary;
    bool is_repeat;
    bool may_repeat;
    struct review review;
    struct session *gitdir_session; /* on a git directory outside the project, or NULL */
    struct changeset *gitdir_changeset;
    struct ref_vec tips; /* from the path of each repository that is done to its gym/NAME */
    struct committed_path_vec committed;
};

static void pass_clear(struct export_pass *pass)
{
    review_clear(&pass->review);
    changeset_release(&pass->gitdir_changeset);
    session_release(&pass->gitdir_session);
    refs_clear(&pass->tips);
    committed_paths_clear(&pass->committed);
}

static void repo_export_clear(struct repo_export *export)
{
    VEC_EACH (struct ref_update *, update, &export->ref_updates)
        ref_update_free(update);
    vec_clear(&export->ref_updates);
    vec_clear(&export->inner_tips);
    buf_clear(&export->tag_ids);
    quarantine_close(&export->quarantine);
    head_clear(&export->head);
    free(export->start);
    refs_clear(&export->new_copies);
    refs_clear(&export->session_refs);
    changeset_release(&export->own_changeset);
    free(export->files.own_dir);
    free(export->files.common_dir);
    dest_repo_clear(&export->dest);
}

/* Sets `export->files`, if `session` is the first to show the repository's git directory. */
static void find_files_in(struct session *session, struct changeset *changeset,
                          struct repo_export *export)
{
    if (!changeset || export->files.changeset)
        return;
    const char *own_dir = path_beneath(export->dest.git_dir, session->project);
    const char *common_dir = path_beneath(export->dest.common_dir, session->project);
    if (own_dir && common_dir)
        export->files =
            (struct git_files){session, changeset, xstrdup(own_dir), xstrdup(common_dir)};
}

/* A running session's git may have moved HEAD to a commit that the changeset does not list yet. */
static int check_head(const struct export_pass *pass, const struct repo_export *export,
                      bool is_readable)
{
    AUTO_FREE char *commit = quarantine_peel(&export->quarantine, export->head.id, "commit");
    int r = quarantine_check(&export->quarantine);

    if (r < 0)
        return r;
    if (!commit && pass->may_repeat)
        return EXPORT_RETRY;
    if (is_readable && (same_id(commit, export->head.id) || !export->head.id))
        return 0;
    return fail(
        -EUCLEAN,
        "in session %s, the HEAD of %s leads to no commit; unless git is just at work there, "
        "repair it in `gym shell`, or take the files with `gym merge`",
        export->review->session->name, export->dest.git.dir);
}

/* May return EXPORT_RETRY. */
static int confine_git(struct repo_export *export)
{
    const struct session *session = export->review->session;
    AUTO_FREE char *flag = session_flag(session);
    int r = export->request->unconfined ? 0 : quarantine_confine(&export->quarantine, session);

    if (r >= 0)
        return r;
    return fail(r,
                "gym lets only a confined git read a session's commits. If you trust what ran in "
                "this one, `gym branch --unconfined %s` does without",
                flag);
}

/* Reads both sides' refs, and puts their objects in the quarantine. May return EXPORT_RETRY. */
static int open_repo(const struct export_pass *pass, const char *repo_path,
                     struct repo_export *export)
{
    int r = dest_repo_open(pass->review.session->project, repo_path, &export->dest);

    if (r < 0)
        return r;
    find_files_in(pass->review.session, pass->review.changeset, export);
    find_files_in(pass->gitdir_session, pass->gitdir_changeset, export);
    /* A busy git outruns the review, but hardly a changeset from just before the refs are read. */
    if (pass->is_repeat && export->files.changeset) {
        r = changeset_read(export->files.session, &export->own_changeset);
        if (r < 0)
            return r;
        export->files.changeset = export->own_changeset;
    }
    r = -ENOENT;
    if (export->files.changeset && refs_of_session(&export->files, &export->session_refs) < 0)
        r = -EINVAL;
    else if (export->files.changeset)
        r = refs_read_head(&export->files, &export->head);
    /* Where the session has no HEAD of its own, its files are changes to the project's HEAD. */
    if (r == -ENOENT && export->dest.head)
        export->head.id = xstrdup(export->dest.head);
    bool is_readable = r != -EINVAL;
    AUTO_FREE char *pinned =
        pin_find_objects(pass->review.changeset->overlay, export->dest.git_dir);
    r = quarantine_open(&export->dest, &export->files, pinned, &export->quarantine);
    if (r < 0)
        return r;
    if (export->quarantine.has_session_objects && (r = confine_git(export)) != 0)
        return r;
    return check_head(pass, export, is_readable);
}

/* Fails if any branch was refused. May return EXPORT_RETRY. */
static int export_repo(struct export_pass *pass, const char *repo_path)
{
    AUTO(repo_export_clear)
    struct repo_export export = {&pass->review, pass->request, .summary = pass->summary};
    int r = open_repo(pass, repo_path, &export);

    if (r != 0)
        return r;
    VEC_EACH (struct ref *, tip, &pass->tips) {
        if (path_is_within(tip->name, repo_path))
            vec_push(&export.inner_tips, tip);
    }
    r = rewrite_head(&export);
    if (r < 0)
        return r;
    r = plan_main_branch(&export);
    if (r < 0)
        return r;
    const struct ref_update *main_branch = vec_at(&export.ref_updates, 0);
    r = plan_extra_branches(&export);
    if (r < 0)
        return r;

    /* After an I/O error or a killed git, what could not be read has passed for absent. */
    r = quarantine_check(&export.quarantine) ?: review_check(&pass->review);
    if (r < 0)
        return r;
    r = lfs_bring_objects(&export) ?: ref_updates_apply(&export);
    if (r < 0)
        return r;
    if (main_branch && main_branch->state != REF_UPDATE_REFUSED)
        refs_add(&pass->tips, repo_path, main_branch->new);
    if (pass->request->purpose != EXPORT_AUTOCOMMIT)
        r = branch_summary_add_repo(&export, &pass->committed);
    return ref_updates_have_refusal(&export) ? -EBUSY : r;
}

/* Goes from the inside out, since a repository names the new commits of its submodules. */
static int export_repos(struct export_pass *pass, struct session *session)
{
    AUTO_OWNED struct strvec repo_paths = {0};

    pass->review.is_thorough = true;
    int r = review_quick(session, &pass->review);
    if (r < 0)
        return r;
    /* Only a file's true base tells the session's lines from the user's. */
    lost_edits_find(&pass->review);
    r = gitdir_session_open(session, &pass->gitdir_session);
    if (pass->gitdir_session)
        r = changeset_read(pass->gitdir_session, &pass->gitdir_changeset);
    if (r < 0)
        return r;
    find_repos(&pass->review, pass->gitdir_session, pass->gitdir_changeset, &repo_paths);
    for (size_t i = repo_paths.count; r != EXPORT_RETRY && i-- > 0;)
        r = export_repo(pass, repo_paths.items[i]) ?: r;
    strvec_sort_unique(&pass->summary->paths[BRANCH_REWRITTEN]);
    strvec_sort_unique(&pass->summary->paths[BRANCH_INSEPARABLE]);
    if (pass->committed.count > 0)
        branch_summary_add_sensitive(pass->summary, &pass->review, &pass->committed);
    return r ?: review_check(&pass->review);
}

/* The lock keeps an older state from replacing a newer. upper/ serves because it always exists. */
static int lock_exports(const struct session *session)
{
    AUTO_CLOSE int fd = open_beneath(session->dir_fd, "upper", O_RDONLY | O_DIRECTORY, 0);
    AUTO_FREE char *what = xasprintf("to bring the commits of session %s", session->name);
    int r = fd < 0 ? fd : lock_await(fd, QUIET_WAIT_MS, what);

    return r < 0 ? fail_errno(r, "cannot lock the session %s", session->name) : take_fd(&fd);
}

int export_branches(struct session *session, const struct export_request *request,
                    struct branch_summary *summary)
{
    AUTO_CLOSE int lock = lock_exports(session);

    if (lock < 0)
        return lock;
    for (int tries = 1;; tries++) {
        AUTO(pass_clear)
        struct export_pass pass = {request, summary, .is_repeat = tries > 1,
                                   .may_repeat = tries < MAX_TRIES && session_is_running(session)};
        int r = export_repos(&pass, session);
        if (r != EXPORT_RETRY)
            return r;
        if (!pass.may_repeat)
            return fail(-EBUSY, "git is busy in session %s; try again", session->name);
        branch_summary_clear(summary);
    }
}

int export_check(struct session *session, bool unconfined)
{
    const struct review review = {.session = session};
    const struct export_request request = {EXPORT_AUTOCOMMIT, .unconfined = unconfined};
    AUTO(repo_export_clear) struct repo_export export = {&review, .request = &request};
    int r = dest_repo_open(session->project, "", &export.dest);

    if (r < 0)
        return r;
    r = quarantine_open(&export.dest, &export.files, NULL, &export.quarantine);
    if (r < 0)
        return r;
    r = confine_git(&export);
    if (r != 0)
        return r < 0 ? r : -EBUSY;
    struct ref_update *update = ref_update_new(&export, "");
    vec_push(&export.ref_updates, update);
    /* The first autocommit will have both the last one and HEAD in its history. */
    const char *start = git_is_ancestor(&export.dest.git, update->old, update->last)
                            ? update->last
                            : export.dest.head;
    update->new = start ? xstrdup(start) : NULL;
    return ref_update_check(&export, update);
}
