#include "review/export/repo_export.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/export/ref_updates.h"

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

/* A busy git outruns the review, but hardly a changeset from just before its refs are read. */
static int renew_files(struct repo_export *export)
{
    int r =
        export->files.changeset ? changeset_read(export->files.session, &export->own_changeset) : 0;

    export->files.changeset = export->own_changeset;
    return r;
}

/* Where the session has no HEAD of its own, its files are changes to the project's. */
static int read_head(struct repo_export *export)
{
    int r = -ENOENT;

    if (export->files.changeset) {
        refs_of_session(&export->files, &export->session_refs);
        r = refs_read_head(&export->files, &export->session_refs, &export->head);
    }
    if (r == -ENOENT && export->dest.head)
        export->head.id = xstrdup(export->dest.head);
    return r == -ENOENT ? 0 : r;
}

/* A running session's git may have moved on since the changeset, to what that does not list. */
static int check_head(const struct export_pass *pass, const struct repo_export *export,
                      bool is_readable)
{
    AUTO_FREE char *commit = quarantine_peel(&export->quarantine, export->head.id, "commit");
    const struct session *session = export->review->session;

    if (quarantine_check(&export->quarantine) < 0)
        return -EINTR;
    if (!commit && pass->may_repeat)
        return -EAGAIN;
    if (is_readable && (same_id(commit, export->head.id) || !export->head.id))
        return 0;
    return fail(
        -EUCLEAN,
        "in session %s, the HEAD of %s leads to no commit; unless git is just at work there, "
        "repair it in `gym shell`, or take the files with `gym merge`",
        session->name, export->dest.git.dir);
}

int repo_export_confine(struct repo_export *export)
{
    const struct session *session = export->review->session;
    AUTO_FREE char *flag = session_flag(session);
    int r = export->request->unconfined ? 0 : quarantine_confine(&export->quarantine, session);

    if (r == 0 || r == -EAGAIN)
        return r;
    return fail(r,
                "gym lets only a confined git read a session's commits. If you trust what ran in "
                "this one, `gym branch --unconfined %s` does without",
                flag);
}

int repo_export_open(const struct export_pass *pass, const char *place, struct repo_export *export)
{
    *export = (struct repo_export){&pass->review, pass->request, .report = pass->report};
    int r = dest_repo_open(pass->review.session->project, place, &export->dest);

    if (r < 0)
        return r;
    find_files_in(pass->review.session, pass->review.changeset, export);
    find_files_in(pass->outer_session, pass->outer, export);
    r = pass->is_repeat ? renew_files(export) : 0;
    if (r < 0)
        return r;
    bool is_readable = read_head(export) == 0;
    r = quarantine_open(&export->dest, &export->files, &export->quarantine);
    if (r == 0 && export->quarantine.store.has_session_objects)
        r = repo_export_confine(export);
    return r < 0 ? r : check_head(pass, export, is_readable);
}

void repo_export_clear(struct repo_export *export)
{
    VEC_EACH (struct ref_update *, update, &export->ref_updates)
        ref_update_free(update);
    vec_clear(&export->ref_updates);
    quarantine_close(&export->quarantine);
    free(export->head.branch);
    free(export->head.id);
    free(export->start);
    refs_clear(&export->new_copies);
    refs_clear(&export->session_refs);
    changeset_release(&export->own_changeset);
    free(export->files.own_dir);
    free(export->files.common_dir);
    dest_repo_clear(&export->dest);
}
