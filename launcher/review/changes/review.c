#include "review/changes/review.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "review/changes/conflicts/content_merge.h"
#include "review/changes/conflicts/markers.h"
#include "review/changes/content.h"
#include "review/changes/moves/follow_moves.h"
#include "review/changes/outside_writes.h"
#include "review/changes/review_passes.h"
#include "review/changes/users_work/lost_edits.h"
#include "session/remote_record.h"

#include <fcntl.h>
#include <sys/param.h>

int review_check(const struct review *review)
{
    int r = io_error_since(review->io_error_seq);

    return r < 0 ? fail_errno(r, "cannot review session %s", review->session->name) : 0;
}

int review_quick(struct session *session, struct review *review)
{
    review->session = session;
    review->io_error_seq = io_error_seq();
    review->is_final = session->lock_fd >= 0;
    int r = changeset_read(session, &review->changeset);

    if (r < 0)
        return r;
    r = classify_changes(review);
    if (r < 0)
        return r;
    agent_noise_drop(review);
    link_changes(review);
    stores_find_pending(review);
    return review_check(review);
}

int review_grouped(struct session *session, struct review *review)
{
    int r = review_quick(session, review);

    if (r < 0 || review->changes.count == 0)
        return r;
    /* Bad settings are logged, and then every change counts as work. */
    groups_assign(review);
    return review_check(review);
}

static bool is_hidden(const struct review *review, const struct change *change)
{
    const struct touched_path moved = {.path = change->moved_to};

    return change->project.st_mode &&
           changeset_hides(review->changeset, change->moved_to ? &moved : change->touched);
}

int review_full(struct session *session, struct review *review)
{
    int r = review_quick(session, review);

    if (r < 0)
        return r;
    databases_join(review);
    r = review->changes.count > 0 ? groups_assign(review) : 0;
    /* A change may have followed a file to a sensitive name. */
    if (r == 0 && follow_moves(review))
        r = groups_assign(review);
    if (r < 0)
        return r;
    databases_share_group(review);
    VEC_EACH (struct change *, change, &review->changes) {
        if (is_hidden(review, change))
            change->conflict = CONFLICT_HIDDEN;
    }
    lost_edits_find(review);
    content_merge_find(review);
    content_merge_run(review->changeset, &review->changes, STRATEGY_NONE);
    markers_resolve(review->changeset, &review->changes, STRATEGY_NONE);
    return review_check(review);
}

int review_between(struct session *old, uint64_t from, struct session *new, uint64_t to,
                   struct review *review)
{
    AUTO_CHANGESET struct changeset *before = NULL;

    review->session = new;
    review->io_error_seq = io_error_seq();
    int r = changeset_read_at(old, from, &before) ?: changeset_read_at(new, to, &review->changeset);
    if (r < 0)
        return r;
    changeset_compare(TAKE_PTR(before), review->changeset);
    r = classify_changes(review);
    if (r < 0)
        return r;
    agent_noise_drop(review);
    link_changes(review);
    VEC_EACH (struct change *, change, &review->changes)
        change->conflict = CONFLICT_NONE;
    r = review->changes.count > 0 ? groups_assign(review) : 0;
    if (r < 0)
        return r;
    renames_find(review);
    return review_check(review);
}

void review_clear(struct review *review)
{
    changes_clear(&review->changes);
    changes_clear(&review->already_merged);
    changes_clear(&review->rewritten_same);
    vec_free_items(&review->kept_paths);
    vec_free_items(&review->sensitive_targets);
    pending_refs_clear(&review->pending_refs);
    changeset_release(&review->changeset);
}

size_t review_count(const struct review *review)
{
    size_t count = 0;

    VEC_EACH (const struct change *, change, &review->changes)
        count += change_is_listed(change);
    return count;
}

bool review_has_unignored(const struct review *review)
{
    VEC_EACH (const struct change *, change, &review->changes) {
        if (change_is_listed(change) && change_listed_group(change) != GROUP_IGNORED)
            return true;
    }
    return false;
}

bool review_has_work(const struct review *review)
{
    return review_has_unignored(review) || review->pending_refs.count > 0 ||
           kept_files_have_work(review->session) || session_has_remote_work(review->session);
}

bool review_is_clean(const struct review *review)
{
    return review->changes.count == 0 && !review_has_work(review);
}

bool review_is_own_work(const struct review *review, const struct change *change)
{
    return change->mode != change->touched->base.mode ||
           !content_same(review->changeset, change, VERSION_VIEW, VERSION_BASE);
}

/* Whether the user has marked or rewound any work, which may then be nowhere else. */
static bool has_used_history(const struct session *session)
{
    AUTO_HISTORY_LOG struct history_log log = {0};

    if (history_log_read(session->dir_fd, &log) < 0)
        return true;
    VEC_EACH (const struct checkpoint *, checkpoint, &log.checkpoints) {
        if (checkpoint->label || checkpoint->kind == CHECKPOINT_REWIND)
            return true;
    }
    return false;
}

bool review_is_empty(const struct review *review)
{
    if (!review_is_clean(review) || review->wrote_store || has_used_history(review->session))
        return false;
    VEC_EACH (const struct change *, change, &review->already_merged) {
        if (review_is_own_work(review, change))
            return false;
    }
    return true;
}

/* For an entry that the user has removed, the nearest directory that is left has the time. */
static time_t last_changed_in_project(int project_fd, const char *path)
{
    AUTO_FREE char *at = xstrdup(path);
    struct stat st;

    do
        project_stat(project_fd, at, &st);
    while (!st.st_mode && path_pop(at));
    return st.st_mode ? st.st_ctime : time(NULL);
}

/*
 * Each use but `gym branch` writes the journal, the log or a merge plan, at the top of a session.
 */
static time_t last_written(const struct session *session)
{
    AUTO_OWNED struct strvec names = {0};
    time_t latest = 0;

    if (list_dir(session->dir_fd, "", &names) < 0)
        return time(NULL);
    VEC_EACH (const char *, name, &names) {
        struct stat st;
        if (fstatat(session->dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            return time(NULL);
        latest = MAX(latest, st.st_mtime);
    }
    return latest;
}

/* Each move of a branch is in its reflog, which git prints here as "BRANCH@{TIME}". */
static time_t last_branched(const struct session *session)
{
    AUTO_FREE char *all = xasprintf("--branches=gym/%s*", session->name);
    AUTO_FREE char *main_branch = xasprintf("gym/%s@", session->name);
    AUTO_FREE char *other_branches = xasprintf("gym/%s-", session->name);
    AUTO_BUF struct buf log = {0};
    time_t latest = 0;

    git_ask(
        session->project, NULL,
        WORDS("log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%gd", all),
        NULL, &log);
    for (char *rest = log.data, *line; (line = strsep(&rest, "\n"));) {
        const char *brace = strchr(line, '{');
        if (brace && (starts_with(line, main_branch) || starts_with(line, other_branches)))
            latest = MAX(latest, strtoll(brace + 1, NULL, 10));
    }
    return latest;
}

time_t session_last_used(const struct review *review)
{
    time_t branched = last_branched(review->session);
    time_t latest = last_written(review->session);

    VEC_EACH (const struct change *, change, &review->already_merged) {
        const struct stat_data *base = &change->touched->base;
        if (stat_data_matches(base, &change->project) || (!base->mode && !change->project.st_mode))
            continue;
        time_t changed = last_changed_in_project(review->changeset->project_fd, change->path);
        latest = MAX(latest, changed);
    }
    return MAX(latest, branched);
}
