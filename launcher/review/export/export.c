#include "review/export/export.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/users_work/lost_edits.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/export/commit_copies.h"
#include "review/export/commit_paths.h"
#include "review/export/extra_refs.h"
#include "review/export/find_repos.h"
#include "review/export/head_commit.h"
#include "review/export/ref_updates.h"

#include <fcntl.h>

enum {
    MAX_TRIES = 4,
    QUIET_WAIT_MS = 5000,
};

static void round_clear(struct export_pass *pass)
{
    review_clear(&pass->review);
    changeset_release(&pass->outer);
    session_release(&pass->outer_session);
    refs_clear(&pass->tips);
    commit_paths_clear(&pass->touched);
}

/* Fails if any was refused. */
static int conclude(struct export_pass *pass, const struct repo_export *export,
                    const struct ref_update *tip)
{
    int r = 0;

    if (tip && tip->state != REF_UPDATE_REFUSED)
        refs_add(&pass->tips, export->dest.repo_path, tip->new);
    if (pass->request->purpose != EXPORT_AUTOCOMMIT) {
        ref_updates_report(export);
        r = commit_paths_add(export, &pass->touched);
    }
    return ref_updates_have_refusal(export) ? -EBUSY : r;
}

static int bring_to(struct export_pass *pass, const char *place)
{
    AUTO_REPO_EXPORT struct repo_export export;
    AUTO_VEC struct ref_vec inner_tips = {0};
    AUTO_BUF struct buf tags = {0};
    int r = repo_export_open(pass, place, &export);

    VEC_EACH (struct ref *, tip, &pass->tips) {
        if (path_is_within(tip->name, place))
            vec_push(&inner_tips, tip);
    }
    if (r == 0)
        r = copies_begin(&export);
    if (r == 0)
        r = head_commit_plan(&export, &inner_tips);
    if (r < 0)
        return r;
    const struct ref_update *tip = vec_at(&export.ref_updates, 0);
    r = extra_refs_plan(&export, &tags);
    if (r == 0)
        r = quarantine_check(&export.quarantine);
    /* A file or a ref that could not be read has passed for one that is gone. */
    if (r == 0)
        r = review_check(&pass->review);
    if (r == 0)
        r = ref_updates_apply(&export, &tags);
    return r < 0 ? r : conclude(pass, &export, tip);
}

static int review_sessions(struct export_pass *pass, struct session *session)
{
    pass->review.is_thorough = true;
    int r = review_quick(session, &pass->review);

    if (r < 0)
        return r;
    /* It takes a file's true base to tell the session's lines from the user's. */
    lost_edits_find(&pass->review);
    r = gitdir_session_open(session, &pass->outer_session);
    return pass->outer_session ? changeset_read(pass->outer_session, &pass->outer) : r;
}

/* The innermost first, so that a submodule's commit is there for the one around it to name. */
static int bring_all(struct export_pass *pass, struct session *session)
{
    AUTO_OWNED struct strvec places = {0};
    int r = review_sessions(pass, session);

    if (r < 0)
        return r;
    find_repos(&pass->review, pass->outer_session, pass->outer, &places);
    for (size_t i = places.count; r != -EAGAIN && i-- > 0;)
        r = bring_to(pass, places.items[i]) ?: r;
    strvec_sort_unique(&pass->report->swept);
    strvec_sort_unique(&pass->report->mixed);
    if (pass->touched.count > 0)
        commit_paths_list_sensitive(&pass->review, &pass->touched, &pass->report->sensitive);
    return r < 0 ? r : review_check(&pass->review);
}

/* Or an older state could land after a newer. The folder is merely one that is always there. */
static int take_turn(const struct session *session)
{
    AUTO_CLOSE int fd = open_beneath(session->dir_fd, "upper", O_RDONLY | O_DIRECTORY, 0);
    AUTO_FREE char *what = xasprintf("to bring the commits of session %s", session->name);
    int r = fd < 0 ? fd : lock_await(fd, QUIET_WAIT_MS, what);

    return r < 0 ? fail_errno(r, "cannot lock the session %s", session->name) : take_fd(&fd);
}

int export_branches(struct session *session, const struct export_request *request,
                    struct branch_summary *report)
{
    AUTO_CLOSE int lock = take_turn(session);

    if (lock < 0)
        return lock;
    for (int tries = 1;; tries++) {
        AUTO(round_clear)
        struct export_pass pass = {request, report, .is_repeat = tries > 1,
                                   .may_repeat = tries < MAX_TRIES && session_is_running(session)};
        int r = bring_all(&pass, session);
        if (r != -EAGAIN)
            return r;
        if (!pass.may_repeat)
            return fail(r, "git is busy in session %s; try again", session->name);
        branch_summary_clear(report);
    }
}

int export_check(struct session *session, bool unconfined)
{
    const struct review review = {.session = session};
    const struct export_request request = {EXPORT_AUTOCOMMIT, .unconfined = unconfined};
    AUTO_REPO_EXPORT struct repo_export export = {&review, .request = &request};
    int r = dest_repo_open(session->project, "", &export.dest);

    if (r == 0)
        r = quarantine_open(&export.dest, &export.files, &export.quarantine);
    if (r == 0)
        r = repo_export_confine(&export);
    if (r < 0)
        return r;
    struct ref_update *update = ref_update_new(&export, "");
    vec_push(&export.ref_updates, update);
    /* The first autocommit will have both the last one and HEAD in its history. */
    const char *start = git_is_ancestor(&export.dest.git, update->old, update->last)
                            ? update->last
                            : export.dest.head;
    update->new = start ? xstrdup(start) : NULL;
    return ref_update_check(&export, update);
}
