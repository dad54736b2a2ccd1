#include "review/changes/users_work/lost_edits.h"

#include "git/index.h"
#include "review/changes/review_passes.h"
#include "review/changes/users_work/file_history.h"
#include "review/text/line_diff.h"

#include <string.h>
#include <sys/param.h>

enum {
    BATCH_BYTES = 16 << 20, /* of the session's versions, for one round of git processes */
};

struct judgement {
    struct review *review;
    struct file_history_vec batch; /* file histories of one work tree */
    uint64_t bytes;
    struct comparison_vec comparisons;
    bool comparisons_failed;
    struct change_vec moot; /* changes */
};

static bool is_committed(const struct file_history *file)
{
    return file_history_base_is_in(file, IN_HEAD) ||
           file_history_base_is_in(file, IN_PINNED_HEAD) ||
           file_history_base_is_in(file, IN_FIRST_HEAD);
}

/* Where git has no say, the user's work is what they did during the session. */
static bool is_users_work(const struct file_history *file)
{
    if (*file->top && file->loses_log)
        return true;
    return !file->is_own && (*file->top ? !is_committed(file) : file->is_new);
}

/* Whether the user has committed another version since the session's git took its own way. */
static bool pin_is_behind(const struct file_history *file)
{
    return !object_id_same(&file->git.in[IN_PINNED_HEAD].id, &file->git.in[IN_HEAD].id);
}

static bool may_be_checkout(const struct file_history *file)
{
    return *file->top && file->landing && file->change->touched->remake == REMAKE_CHECKOUT;
}

/* Most changes are to a file that was committed all along, and need no look at any bytes. */
static bool needs_bytes(const struct file_history *file)
{
    const struct change *change = file->change;
    const struct git_version *in = file->git.in;

    if (!change->touched->base.mode)
        return !file->is_own && !file->git.is_sparse &&
               (file->read_count > 0 || in[IN_INDEX].mode || in[IN_HEAD].mode ||
                in[IN_PINNED_HEAD].mode);
    if (!file->landing && !*file->top)
        return false;
    return change->conflict || file->is_new || is_users_work(file) || pin_is_behind(file);
}

/* The version that the session's derives from, as far as what it has read can tell. */
static struct file_version *last_seen(struct file_history *file)
{
    if (file->change->base_was_seen || may_be_checkout(file))
        return &file->base;
    if (file->read_count > 0)
        return &file->read[0];
    return file->in_git[IN_FIRST_HEAD].exists ? &file->in_git[IN_FIRST_HEAD] : &file->base;
}

static void compare(struct judgement *judgement, const struct file_version *old,
                    const struct file_version *new, struct comparison *comparison)
{
    if (!file_version_is_text(old) || (new->exists && !file_version_is_text(new)))
        return;
    *comparison = comparison_of(&old->bytes, &new->bytes);
    if (!file_versions_same(old, new))
        vec_push(&judgement->comparisons, comparison);
}

/* Returns whether there is anything to tell from that comparison. */
static bool compare_earlier(struct judgement *judgement, struct file_history *file,
                            struct file_version *earlier)
{
    const struct file_version *seen = file->change->touched->base.mode ? last_seen(file) : NULL;

    if (!earlier->exists || (seen && file_versions_same(seen, earlier)))
        return false;
    if (seen)
        compare(judgement, seen, earlier, &earlier->comparison);
    else
        compare(judgement, earlier, &file->view, &earlier->comparison);
    return seen;
}

static void start_comparisons(struct judgement *judgement, struct file_history *file)
{
    bool needs_view = may_be_checkout(file);

    if (!file->landing || file->landing->touched->data_in_lower || file->is_touched)
        return;
    for (size_t i = 0; i < GIT_PLACES; i++)
        needs_view |= compare_earlier(judgement, file, &file->in_git[i]);
    for (size_t i = 0; i < file->read_count; i++)
        needs_view |= compare_earlier(judgement, file, &file->read[i]);
    if (needs_view)
        compare(judgement, last_seen(file), &file->view, &file->view.comparison);
}

static bool drops_lines(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++) {
        if (comparison->edits[i].old.end > comparison->edits[i].old.start)
            return true;
    }
    return false;
}

/*
 * Whether the session's version goes back to `earlier`, rather than on from the last that it saw.
 * An old copy keeps none of the edits between the two. And after a checkout, a line that looks like
 * a further edit of one of them is not.
 */
static bool goes_back_to(struct file_history *file, const struct file_version *earlier)
{
    const struct file_version *seen = last_seen(file);
    const struct file_version *view = &file->view;

    if (seen == earlier || file_versions_same(seen, earlier) || file_versions_same(seen, view))
        return false;
    if (file_versions_same(view, earlier))
        return true;
    if (!file_version_is_text(seen) || !file_version_is_text(view) ||
        (earlier->exists && !file_version_is_text(earlier)))
        return may_be_checkout(file);
    if (!earlier->exists)
        return may_be_checkout(file) ? drops_lines(&view->comparison) : view->bytes.length == 0;

    struct line_survival survival = line_survival_trace(&earlier->comparison, &view->comparison);
    return may_be_checkout(file) ? survival.undone + survival.changed > 0
                                 : survival.undone > 0 && survival.kept == 0;
}

/* Whether it keeps nothing of what came after `earlier`, so that it is an edit of that alone. */
static bool derives_from(struct file_history *file, const struct file_version *earlier)
{
    if (!file_version_is_text(earlier) || !goes_back_to(file, earlier))
        return false;
    return file_versions_same(&file->view, earlier) ||
           (file_version_is_text(last_seen(file)) && file_version_is_text(&file->view) &&
            line_survival_trace(&earlier->comparison, &file->view.comparison).kept == 0);
}

/* Only a filter's own program could tell what git's version looks like in the work tree. */
static bool may_go_back_behind_filter(struct file_history *file)
{
    return file->is_filtered && file->in_git[IN_HEAD].exists &&
           (is_users_work(file) || pin_is_behind(file)) &&
           goes_back_to(file, &(struct file_version){0});
}

static bool resets_users_work(struct file_history *file)
{
    const struct file_version *head = &file->in_git[IN_HEAD];
    const struct file_version *staged = &file->in_git[IN_INDEX];

    if (!*file->top || !is_users_work(file) || file->is_filtered)
        return false;
    return file_versions_same(&file->view, head) || goes_back_to(file, head) ||
           (staged->exists && goes_back_to(file, staged));
}

/* The oldest of the versions that it read to which the session's goes back, or NULL. */
static const struct file_version *find_old_copy(struct file_history *file)
{
    for (size_t i = file->read_count; i-- > 0;) {
        if (goes_back_to(file, &file->read[i]))
            return &file->read[i];
    }
    return NULL;
}

static void weigh_again(struct judgement *judgement, struct change *change)
{
    if (classify_again(judgement->review, change))
        return;
    if (change->origin || change->successor || change->database)
        change->conflict = CONFLICT_REVERTS;
    else
        vec_push(&judgement->moot, change);
}

static enum conflict rebase(struct judgement *judgement, struct file_history *file,
                            const struct file_version *version)
{
    struct change *change = file->change;

    if (version == &file->base ? !file->base_is_recovered || !version->has_bytes
                               : file_versions_same(version, &file->base))
        return CONFLICT_NONE;
    if (!version->has_bytes)
        return CONFLICT_UNSEEN;
    change_set_base(judgement->review, change, &version->bytes);
    return CONFLICT_NONE;
}

static enum conflict judge_checkout(struct judgement *judgement, struct file_history *file)
{
    const struct file_version *pinned = &file->in_git[IN_PINNED_HEAD];
    const struct file_version *first = &file->in_git[IN_FIRST_HEAD];

    if (file->git_failed)
        return CONFLICT_REVERTS;
    if (pin_is_behind(file) && !file->is_filtered && goes_back_to(file, pinned))
        return pinned->exists ? rebase(judgement, file, pinned) : CONFLICT_REVERTS;
    if (file->change->base_was_seen)
        return find_old_copy(file) ? CONFLICT_REVERTS : rebase(judgement, file, &file->base);
    if (file->read_count > 0)
        return find_old_copy(file) ? rebase(judgement, file, find_old_copy(file)) : CONFLICT_NONE;
    if (!file->is_new || file_history_base_is_in(file, IN_FIRST_HEAD) || !goes_back_to(file, first))
        return CONFLICT_NONE;
    return first->exists && !file->is_filtered ? rebase(judgement, file, first) : CONFLICT_UNSEEN;
}

static enum conflict judge_edit(struct judgement *judgement, struct file_history *file)
{
    const struct file_version *seen = last_seen(file);
    bool is_news = (file->has_commits && is_users_work(file)) ||
                   (file->is_new && !file_history_base_is_in(file, IN_FIRST_HEAD));
    bool is_unseen = !file->change->base_was_seen && is_news;
    bool is_blind = is_unseen && file->read_count == 0;

    /* What git ignores is mostly built, and each build replaces all of it. */
    if (change_is_ignored(file->change))
        return is_unseen && seen->has_bytes ? rebase(judgement, file, seen) : CONFLICT_NONE;
    if (is_blind && (seen == &file->base || file->is_filtered))
        return CONFLICT_UNSEEN;
    if (find_old_copy(file) || (pin_is_behind(file) && !file->is_filtered &&
                                goes_back_to(file, &file->in_git[IN_PINNED_HEAD])))
        return CONFLICT_REVERTS;
    bool read_other = !file->change->base_was_seen && file->read_count > 0;
    return rebase(judgement, file, is_unseen || read_other ? seen : &file->base);
}

static enum conflict judge_rewrite(struct judgement *judgement, struct file_history *file)
{
    const struct file_version *pinned = &file->in_git[IN_PINNED_HEAD];

    if (judgement->comparisons_failed)
        return CONFLICT_REVERTS;
    if (resets_users_work(file)) {
        /* The user may have stashed or dropped that work since, or switched branches. */
        bool is_gone =
            file_versions_same(&file->project, &file->in_git[IN_HEAD]) && !file->loses_log;
        return is_gone && derives_from(file, pinned) ? rebase(judgement, file, pinned)
                                                     : CONFLICT_REVERTS;
    }
    if (may_go_back_behind_filter(file))
        return CONFLICT_FILTERED;
    return may_be_checkout(file) ? judge_checkout(judgement, file) : judge_edit(judgement, file);
}

static enum conflict judge_removal(const struct file_history *file)
{
    if (is_users_work(file))
        return CONFLICT_REVERTS;
    if (!*file->top || !file->is_new || file_history_base_is_in(file, IN_FIRST_HEAD))
        return CONFLICT_NONE;
    /* To the session's git, a file that was committed after the pin is an untracked one. */
    bool is_meant = file->change->base_was_seen && file->git.in[IN_PINNED_HEAD].mode;
    return is_meant ? CONFLICT_NONE : CONFLICT_REVERTS;
}

static bool brings_back(const struct judgement *judgement, const struct file_history *file,
                        const struct file_version *earlier)
{
    if (!earlier->exists || file_versions_same(earlier, &file->view))
        return earlier->exists;
    return judgement->comparisons_failed || !file_version_is_text(earlier) ||
           !file_version_is_text(&file->view) || comparison_keeps_half(&earlier->comparison);
}

static void judge_addition(struct judgement *judgement, struct file_history *file)
{
    const struct file_version *pinned = &file->in_git[IN_PINNED_HEAD];

    if (brings_back(judgement, file, &file->in_git[IN_INDEX]) ||
        brings_back(judgement, file, &file->in_git[IN_HEAD]))
        file->change->conflict = CONFLICT_REVERTS;
    else if (file_versions_same(pinned, &file->view) && !file->change->database)
        vec_push(&judgement->moot, file->change);
    else if (brings_back(judgement, file, pinned) || brings_back(judgement, file, &file->read[0]))
        file->change->conflict = CONFLICT_PROJECT_DELETED;
}

static bool has_mode_of_checkout(const struct file_history *file)
{
    mode_t mode = file->change->mode;
    mode_t mask = umask(0);
    bool is_gits = git_mode(mode) == git_mode(file->change->touched->base.mode);

    umask(mask);
    for (size_t i = 0; i < GIT_PLACES; i++)
        is_gits |= git_mode(mode) == file->git.in[i].mode;
    return is_gits && mode == (S_IFREG | ((mode & S_IXUSR ? ACCESSPERMS : DEFFILEMODE) & ~mask));
}

/* The mode that git gives to a file that it writes is not the session's choice. */
static void rebase_mode(const struct review *review, const struct file_history *file)
{
    struct change *change = file->change;
    struct stat_data base = change->touched->base;

    if (!*file->top || file->has_own_mode || file->landing != change || !change->touched->remake ||
        base.mode == change->mode || !has_mode_of_checkout(file))
        return;
    change->host_is_base = stat_data_matches(&base, &change->project);
    base.mode = change->mode;
    changeset_set_base(review->changeset, change->touched, &base, NULL);
}

/* A branch switch and back moves a file's times, and is no edit. */
static void judge_touched(struct file_history *file)
{
    struct change *change = file->change;

    if (file->git.in[IN_FIRST_HEAD].mode != git_mode(change->project.st_mode) ||
        !file_history_base_is_in(file, IN_FIRST_HEAD))
        return;
    change->conflict = CONFLICT_NONE;
    change->host_is_base = true;
}

/* With it, a merge that prefers the host can still take the session's other lines. */
static void keep_old_text(struct judgement *judgement, struct file_history *file)
{
    if (judgement->comparisons_failed || file->git_failed || file->is_filtered)
        return;
    const struct file_version *old = may_be_checkout(file) ? NULL : find_old_copy(file);
    old = old ?: &file->in_git[IN_PINNED_HEAD];
    if (derives_from(file, old) && !file_versions_same(old, &file->view))
        buf_add(&file->change->old_text, old->bytes.data ?: "", old->bytes.length);
}

static void judge_base(struct judgement *judgement, struct file_history *file)
{
    struct change *change = file->change;
    struct stat_data covered = change->touched->base;
    bool keeps_bytes = change->kind == CHANGE_MODE ||
                       (change->successor && change->successor->touched->data_in_lower);
    enum conflict conflict = CONFLICT_NONE;

    change->base_holds_users_work = is_users_work(file);
    if (!keeps_bytes && !file->landing)
        conflict = change->conflict ?: judge_removal(file);
    else if (!keeps_bytes && file->view.exists)
        conflict = judge_rewrite(judgement, file);
    if (conflict == CONFLICT_REVERTS && file->landing == change)
        keep_old_text(judgement, file);
    rebase_mode(judgement->review, file);
    if (conflict)
        change->conflict = conflict;
    else if (!same_stat_data(&covered, &change->touched->base))
        weigh_again(judgement, change);
}

static void judge(struct judgement *judgement, struct file_history *file)
{
    if (file->is_touched)
        judge_touched(file);
    else if (file->change->touched->base.mode)
        judge_base(judgement, file);
    else if (file->view.exists)
        judge_addition(judgement, file);
}

static void judge_batch(struct judgement *judgement)
{
    if (judgement->batch.count == 0)
        return;
    file_histories_load(judgement->review, &judgement->batch);
    VEC_EACH (struct file_history *, file, &judgement->batch)
        start_comparisons(judgement, file);
    judgement->comparisons_failed = comparisons_run(&judgement->comparisons, EDITS_AS_IN_MERGE) < 0;
    VEC_EACH (struct file_history *, file, &judgement->batch) {
        judge(judgement, file);
        file_history_unload(file);
    }
    vec_clear(&judgement->batch);
    vec_clear(&judgement->comparisons);
    judgement->bytes = 0;
}

static void add_to_batch(struct judgement *judgement, struct file_history *file)
{
    const struct file_history *first = vec_at(&judgement->batch, 0);
    const struct touched_path *touched = file->change->touched;

    if (first && (judgement->bytes >= BATCH_BYTES || strcmp(first->top, file->top) != 0))
        judge_batch(judgement);
    vec_push(&judgement->batch, file);
    judgement->bytes += MAX(touched->base.size, (uint64_t)touched->now.st_size);
}

static void judge_changes(struct review *review, const struct change_vec *changes)
{
    AUTO(file_histories_free) struct file_history_vec files = {0};
    struct judgement judgement = {.review = review};

    file_histories_find(review, changes, &files);
    VEC_EACH (struct file_history *, file, &files) {
        if (needs_bytes(file))
            add_to_batch(&judgement, file);
        else
            judge(&judgement, file);
    }
    judge_batch(&judgement);
    changes_drop_unchanged(review, &judgement.moot);
    vec_clear(&judgement.moot);
}

/* A checkout that brings an old name back is no rename, so those are looked for only afterwards. */
void lost_edits_find(struct review *review)
{
    AUTO_VEC struct change_vec unpaired = {0};
    AUTO_VEC struct change_vec old_ends = {0};

    judge_changes(review, &review->changes);
    VEC_EACH (struct change *, change, &review->changes) {
        if (!change->successor)
            vec_push(&unpaired, change);
    }
    renames_find(review);
    VEC_EACH (struct change *, change, &unpaired) {
        if (change->successor)
            vec_push(&old_ends, change);
    }
    judge_changes(review, &old_ends);
}
