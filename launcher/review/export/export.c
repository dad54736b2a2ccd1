#include "review/export/export.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/lost_edits.h"
#include "review/changes/pending_refs.h"
#include "review/export/commit_copies.h"
#include "review/export/commit_paths.h"
#include "review/export/extra_refs.h"
#include "review/export/find_repos.h"
#include "review/export/head_commit.h"
#include "review/export/ref_updates.h"

#include <fcntl.h>

enum {
    MOST_TRIES = 4,
    QUIET_WAIT_MS = 5000,
};

static void round_clear(struct round *round)
{
    review_clear(&round->review);
    snapshot_release(&round->outer);
    session_release(&round->outer_session);
    refs_clear(&round->tips);
    touched_clear(&round->touched);
}

/* Fails if any was refused. */
static int conclude(struct round *round, const struct branch_job *job, const struct move *tip)
{
    int r = 0;

    if (tip && tip->state != MOVE_REFUSED)
        refs_add(&round->tips, job->target.place, tip->new);
    if (round->request->purpose != BRANCH_SNAPSHOT) {
        moves_report(job);
        r = touched_add(job, &round->touched);
    }
    return moves_have_refusal(job) ? -EBUSY : r;
}

static int bring_to(struct round *round, const char *place)
{
    AUTO_BRANCH_JOB struct branch_job job;
    AUTO_VEC struct vec inner_tips = {0};
    AUTO_BUF struct buf tags = {0};
    int r = branch_job_open(round, place, &job);

    VEC_EACH (struct ref *, tip, &round->tips) {
        if (path_is_within(tip->name, place))
            vec_push(&inner_tips, tip);
    }
    if (r == 0)
        r = copies_begin(&job);
    if (r == 0)
        r = tip_plan(&job, &inner_tips);
    if (r < 0)
        return r;
    const struct move *tip = vec_at(&job.moves, 0);
    r = sidelines_plan(&job, &tags);
    if (r == 0)
        r = workshop_check(&job.workshop);
    /* A file or a ref that could not be read has passed for one that is gone. */
    if (r == 0)
        r = review_check(&round->review);
    if (r == 0)
        r = moves_apply(&job, &tags);
    return r < 0 ? r : conclude(round, &job, tip);
}

static int review_sessions(struct round *round, struct session *session)
{
    round->review.is_thorough = true;
    int r = review_glance(session, &round->review);

    if (r < 0)
        return r;
    /* It takes a file's true base to tell the session's lines from the user's. */
    reverts_find(&round->review);
    r = commits_open_outer(session, &round->outer_session);
    return round->outer_session ? snapshot_take(round->outer_session, &round->outer) : r;
}

/* The innermost first, so that a submodule's commit is there for the one around it to name. */
static int bring_all(struct round *round, struct session *session)
{
    AUTO_STRINGS struct vec places = {0};
    int r = review_sessions(round, session);

    if (r < 0)
        return r;
    places_find(&round->review, round->outer_session, round->outer, &places);
    for (size_t i = places.count; r != -EAGAIN && i-- > 0;)
        r = bring_to(round, places.items[i]) ?: r;
    vec_sort_unique(&round->report->swept);
    vec_sort_unique(&round->report->mixed);
    if (round->touched.count > 0)
        touched_list_sensitive(&round->review, &round->touched, &round->report->sensitive);
    return r < 0 ? r : review_check(&round->review);
}

/* Or an older state could land after a newer. The folder is merely one that is always there. */
static int take_turn(const struct session *session)
{
    AUTO_CLOSE int fd = open_beneath(session->dir_fd, "upper", O_RDONLY | O_DIRECTORY, 0);
    AUTO_FREE char *what = xasprintf("to bring the commits of session %s", session->name);
    int r = fd < 0 ? fd : lock_await(fd, QUIET_WAIT_MS, what);

    return r < 0 ? fail_errno(r, "cannot lock the session %s", session->name) : take_fd(&fd);
}

int branch_bring(struct session *session, const struct branch_request *request,
                 struct branch_report *report)
{
    AUTO_CLOSE int turn = take_turn(session);

    if (turn < 0)
        return turn;
    for (int tries = 1;; tries++) {
        AUTO(round_clear)
        struct round round = {request, report, .is_repeat = tries > 1,
                              .may_repeat = tries < MOST_TRIES && session_is_running(session)};
        int r = bring_all(&round, session);
        if (r != -EAGAIN)
            return r;
        if (!round.may_repeat)
            return fail(r, "git is busy in session %s; try again", session->name);
        branch_report_clear(report);
    }
}

int branch_check(struct session *session, bool unconfined)
{
    const struct review review = {.session = session};
    const struct branch_request request = {BRANCH_SNAPSHOT, .unconfined = unconfined};
    AUTO_BRANCH_JOB struct branch_job job = {&review, .request = &request};
    int r = target_open(session->project, "", &job.target);

    if (r == 0)
        r = workshop_open(&job.target, &job.files, &job.workshop);
    if (r == 0)
        r = branch_job_confine(&job);
    if (r < 0)
        return r;
    struct move *move = move_new(&job, "");
    vec_push(&job.moves, move);
    /* The first snapshot will have both the last one and HEAD in its history. */
    const char *start =
        git_is_ancestor(&job.target.git, move->old, move->last) ? move->last : job.target.head;
    move->new = start ? xstrdup(start) : NULL;
    return move_check(&job, move);
}
