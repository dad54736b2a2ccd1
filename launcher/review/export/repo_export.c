#include "review/export/repo_export.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/export/ref_updates.h"

static void find_files_in(struct session *session, struct snapshot *snapshot,
                          struct branch_job *job)
{
    if (!snapshot || job->files.snapshot)
        return;
    const char *own_dir = path_beneath(job->target.git_dir, session->project);
    const char *common_dir = path_beneath(job->target.common_dir, session->project);
    if (own_dir && common_dir)
        job->files = (struct git_files){session, snapshot, xstrdup(own_dir), xstrdup(common_dir)};
}

/* A busy git outruns the review, but hardly a snapshot from just before its refs are read. */
static int renew_files(struct branch_job *job)
{
    int r = job->files.snapshot ? snapshot_take(job->files.session, &job->own_snapshot) : 0;

    job->files.snapshot = job->own_snapshot;
    return r;
}

/* Where the session has no HEAD of its own, its files are changes to the project's. */
static int read_head(struct branch_job *job)
{
    int r = -ENOENT;

    if (job->files.snapshot) {
        refs_of_session(&job->files, &job->session_refs);
        r = refs_read_head(&job->files, &job->session_refs, &job->head);
    }
    if (r == -ENOENT && job->target.head)
        job->head.id = xstrdup(job->target.head);
    return r == -ENOENT ? 0 : r;
}

/* A running session's git may have moved on since the snapshot, to what that does not list. */
static int check_head(const struct round *round, const struct branch_job *job, bool is_readable)
{
    AUTO_FREE char *commit = workshop_peel(&job->workshop, job->head.id, "commit");
    const struct session *session = job->review->session;

    if (workshop_check(&job->workshop) < 0)
        return -EINTR;
    if (!commit && round->may_repeat)
        return -EAGAIN;
    if (is_readable && (same_id(commit, job->head.id) || !job->head.id))
        return 0;
    return fail(
        -EUCLEAN,
        "in session %s, the HEAD of %s leads to no commit; unless git is just at work there, "
        "repair it in `gym shell`, or take the files with `gym merge`",
        session->name, job->target.git.dir);
}

int branch_job_confine(struct branch_job *job)
{
    const struct session *session = job->review->session;
    AUTO_FREE char *flag = session_flag(session);
    int r = job->request->unconfined ? 0 : workshop_confine(&job->workshop, session);

    if (r == 0 || r == -EAGAIN)
        return r;
    return fail(r,
                "gym lets only a confined git read a session's commits. If you trust what ran in "
                "this one, `gym branch --unconfined %s` does without",
                flag);
}

int branch_job_open(const struct round *round, const char *place, struct branch_job *job)
{
    *job = (struct branch_job){&round->review, round->request, .report = round->report};
    int r = target_open(round->review.session->project, place, &job->target);

    if (r < 0)
        return r;
    find_files_in(round->review.session, round->review.snapshot, job);
    find_files_in(round->outer_session, round->outer, job);
    r = round->is_repeat ? renew_files(job) : 0;
    if (r < 0)
        return r;
    bool is_readable = read_head(job) == 0;
    r = workshop_open(&job->target, &job->files, &job->workshop);
    if (r == 0 && job->workshop.stock.has_session_objects)
        r = branch_job_confine(job);
    return r < 0 ? r : check_head(round, job, is_readable);
}

void branch_job_clear(struct branch_job *job)
{
    VEC_EACH (struct move *, move, &job->moves)
        move_free(move);
    vec_clear(&job->moves);
    workshop_close(&job->workshop);
    free(job->head.branch);
    free(job->head.id);
    free(job->start);
    refs_clear(&job->new_copies);
    refs_clear(&job->session_refs);
    snapshot_release(&job->own_snapshot);
    free(job->files.own_dir);
    free(job->files.common_dir);
    target_clear(&job->target);
}
