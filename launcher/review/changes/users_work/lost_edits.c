/* check_file() is where the rule of lost_edits.h starts. The functions above it are its cases. */
#include "review/changes/users_work/lost_edits.h"

#include "git/index.h"
#include "review/changes/review_passes.h"
#include "review/changes/users_work/file_history.h"
#include "session/remote_record.h"

#include <string.h>
#include <sys/param.h>

enum {
    BATCH_BYTES = 16 << 20, /* of the session's versions, for one round of git processes */
};

struct edit_check {
    struct review *review;
    struct file_history_vec batch; /* files of one work tree, to be loaded together */
    uint64_t batch_bytes;
    struct comparison_vec comparisons;
    bool comparisons_failed;
    bool was_uploaded;
    struct change_vec unchanged; /* the changes that have turned out to be none */
};

/* Whether git has a say about the file: it lies in a work tree, and is not ignored. */
static bool is_under_git(const struct file_history *file)
{
    return *file->work_tree;
}

/*
 * Whether the base holds work of the user's that exists nowhere else. Under git, that is what no
 * commit has. Elsewhere, it is what the user did during the session.
 */
static bool is_users_work(const struct file_history *file)
{
    if (!is_under_git(file))
        return file->base_is_recent && !file->base_is_own_merge;
    if (file->loses_wal)
        return true;
    return !file->base_is_own_merge && !file_history_base_is_in(file, IN_HEAD) &&
           !file_history_base_is_in(file, IN_PINNED_HEAD) &&
           !file_history_base_is_in(file, IN_FIRST_HEAD);
}

/* Whether the user put the base there during the session, and it is not what HEAD had at first. */
static bool base_is_newer_than_session(const struct file_history *file)
{
    return file->base_is_recent && !file_history_base_is_in(file, IN_FIRST_HEAD);
}

/* Whether the user has committed another version since the session's git set out. */
static bool was_committed_since_pin(const struct file_history *file)
{
    return !object_id_same(&file->git.in[IN_PINNED_HEAD].id, &file->git.in[IN_HEAD].id);
}

/* Whether the session's git may have written the file, as in a checkout, a reset or a stash. */
static bool may_be_checkout(const struct file_history *file)
{
    return is_under_git(file) && file->result && file->change->touched->remake == REMAKE_CHECKOUT;
}

/* Returns the latest version that the session can have known. */
static const struct file_version *last_seen(const struct file_history *file)
{
    if (file->change->base_was_seen || may_be_checkout(file))
        return &file->base;
    if (file->read_count > 0)
        return &file->read[0];
    return file->in_git[IN_FIRST_HEAD].exists ? &file->in_git[IN_FIRST_HEAD] : &file->base;
}

/*
 * Whether the session's version goes back to `earlier`, rather than on from last_seen(). An old
 * copy undoes some of the edits between the two, and keeps none. After a checkout it is enough that
 * one is missing, even if the lines there look like a further edit of it.
 */
static bool goes_back_to(const struct file_history *file, const struct file_version *earlier)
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
        return may_be_checkout(file) ? comparison_lost_lines(&view->comparison) > 0
                                     : view->state.bytes.length == 0;

    struct line_survival survival = line_survival_trace(&earlier->comparison, &view->comparison);
    return may_be_checkout(file) ? survival.undone + survival.changed > 0
                                 : survival.undone > 0 && survival.kept == 0;
}

/* Whether the session's text keeps nothing that came after `earlier`, and so is an edit of that. */
static bool derives_from(const struct file_history *file, const struct file_version *earlier)
{
    if (!file_version_is_text(earlier) || !goes_back_to(file, earlier))
        return false;
    return file_versions_same(&file->view, earlier) ||
           (file_version_is_text(last_seen(file)) && file_version_is_text(&file->view) &&
            line_survival_trace(&earlier->comparison, &file->view.comparison).kept == 0);
}

/* Returns the oldest version that the session read and goes back to, or NULL. */
static const struct file_version *find_old_copy(const struct file_history *file)
{
    for (size_t i = file->read_count; i-- > 0;) {
        if (goes_back_to(file, &file->read[i]))
            return &file->read[i];
    }
    return NULL;
}

/* Whether the session's version undoes what the user has committed since its git set out. */
static bool undoes_later_commit(const struct file_history *file)
{
    return was_committed_since_pin(file) && !file->git.is_filtered &&
           goes_back_to(file, &file->in_git[IN_PINNED_HEAD]);
}

/* Whether the session's version takes uncommitted work back to HEAD or to the index. */
static bool resets_users_work(const struct file_history *file)
{
    const struct file_version *head = &file->in_git[IN_HEAD];
    const struct file_version *staged = &file->in_git[IN_INDEX];

    if (!is_under_git(file) || !is_users_work(file) || file->git.is_filtered)
        return false;
    return file_versions_same(&file->view, head) || goes_back_to(file, head) ||
           (staged->exists && goes_back_to(file, staged));
}

/* Only a filter's own program could tell what git's version looks like in the work tree. */
static bool may_reset_behind_filter(const struct file_history *file)
{
    return file->git.is_filtered && file->in_git[IN_HEAD].exists &&
           (is_users_work(file) || was_committed_since_pin(file)) &&
           goes_back_to(file, &(struct file_version){0});
}

/* Makes `version` the change's base. Returns a conflict if the bytes for that are lost. */
static enum conflict use_as_base(struct edit_check *check, const struct file_history *file,
                                 const struct file_version *version)
{
    bool is_base = version == &file->base ? !file->base_is_from_read || !version->state.has_bytes
                                          : file_versions_same(version, &file->base);
    if (is_base)
        return CONFLICT_NONE;
    if (!version->state.has_bytes)
        return CONFLICT_UNSEEN;
    change_set_base(check->review, file->change, &version->state.bytes);
    return CONFLICT_NONE;
}

/* The case in which the session's git may have written the file. */
static enum conflict check_checkout(struct edit_check *check, const struct file_history *file)
{
    const struct file_version *pinned = &file->in_git[IN_PINNED_HEAD];
    const struct file_version *first = &file->in_git[IN_FIRST_HEAD];

    if (file->git_failed)
        return CONFLICT_REVERTS;
    /* The user has committed or pulled, and the session's git has checked out its own HEAD. */
    if (undoes_later_commit(file))
        return pinned->exists ? use_as_base(check, file, pinned) : CONFLICT_REVERTS;

    const struct file_version *old_copy = find_old_copy(file);
    if (file->change->base_was_seen)
        return old_copy ? CONFLICT_REVERTS : use_as_base(check, file, &file->base);
    if (file->read_count > 0)
        return old_copy ? use_as_base(check, file, old_copy) : CONFLICT_NONE;
    /* The session has read no version, so it can only have had the one that it began with. */
    if (!base_is_newer_than_session(file) || !goes_back_to(file, first))
        return CONFLICT_NONE;
    return first->exists && !file->git.is_filtered ? use_as_base(check, file, first)
                                                   : CONFLICT_UNSEEN;
}

/* Whether the later text of the comparison has at least half of the earlier one's lines. */
static bool keeps_half(const struct comparison *comparison)
{
    return comparison->old.count > 0 &&
           2 * comparison_lost_lines(comparison) <= comparison->old.count;
}

/* An upload reads every file, so only the result can show that a remote command has read one. */
static bool is_seen_in_doubt(const struct edit_check *check, const struct file_history *file)
{
    return check->was_uploaded && file->read_of_base && file->has_commits && is_users_work(file);
}

/* The case in which the session wrote the file itself. */
static enum conflict check_edit(struct edit_check *check, const struct file_history *file)
{
    const struct file_version *seen = last_seen(file);
    bool base_was_seen = file->change->base_was_seen;
    bool has_unseen_work = !base_was_seen && ((file->has_commits && is_users_work(file)) ||
                                              base_is_newer_than_session(file));

    /* What git ignores is mostly built, and each build replaces all of it. */
    if (change_is_ignored(file->change))
        return has_unseen_work && seen->state.has_bytes ? use_as_base(check, file, seen)
                                                        : CONFLICT_NONE;
    if (has_unseen_work && file->read_count == 0 && (seen == &file->base || file->git.is_filtered))
        return CONFLICT_UNSEEN;
    if (find_old_copy(file) || undoes_later_commit(file))
        return CONFLICT_REVERTS;
    if (is_seen_in_doubt(check, file) && !keeps_half(&file->view.comparison))
        return CONFLICT_UNSEEN;
    bool read_only_older = !base_was_seen && file->read_count > 0;
    return use_as_base(check, file, has_unseen_work || read_only_older ? seen : &file->base);
}

/* To choose its own side of a conflict, the session has to undo the user's edit there. */
static bool has_settled_conflict(const struct file_history *file)
{
    return file->base_was_marked && !may_be_checkout(file) &&
           !file_versions_same(&file->view, &file->in_git[IN_HEAD]);
}

/* The session has other bytes than the base, at the same path or under a new name. */
static enum conflict check_rewrite(struct edit_check *check, const struct file_history *file)
{
    const struct file_version *pinned = &file->in_git[IN_PINNED_HEAD];

    if (check->comparisons_failed)
        return CONFLICT_REVERTS;
    if (has_settled_conflict(file))
        return use_as_base(check, file, &file->base);
    if (resets_users_work(file)) {
        /* The user may have stashed or dropped that work since, or switched branches. */
        bool is_gone =
            file_versions_same(&file->project, &file->in_git[IN_HEAD]) && !file->loses_wal;
        return is_gone && derives_from(file, pinned) ? use_as_base(check, file, pinned)
                                                     : CONFLICT_REVERTS;
    }
    if (may_reset_behind_filter(file))
        return CONFLICT_FILTERED;
    return may_be_checkout(file) ? check_checkout(check, file) : check_edit(check, file);
}

/* The session has deleted the file, or put another type of entry in its place. */
static enum conflict check_removal(const struct file_history *file)
{
    if (is_users_work(file))
        return CONFLICT_REVERTS;
    if (!is_under_git(file) || !base_is_newer_than_session(file))
        return CONFLICT_NONE;
    /* To the session's git, a file that was committed after the pin is an untracked one. */
    bool is_meant = file->change->base_was_seen && file->git.in[IN_PINNED_HEAD].mode;
    return is_meant ? CONFLICT_NONE : CONFLICT_REVERTS;
}

/* Keeps what a reverting text derives from, so that --prefer host can merge its other lines. */
static void keep_older_base(const struct edit_check *check, const struct file_history *file)
{
    if (check->comparisons_failed || file->git_failed || file->git.is_filtered)
        return;
    const struct file_version *old = may_be_checkout(file) ? NULL : find_old_copy(file);
    old = old ?: &file->in_git[IN_PINNED_HEAD];
    if (derives_from(file, old) && !file_versions_same(old, &file->view))
        buf_add(&file->change->older_base, old->state.bytes.data ?: "", old->state.bytes.length);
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

/*
 * The mode that git gives to a file that it writes is not the session's choice. The base gets that
 * mode too, so that a merge keeps the user's.
 */
static void keep_users_mode(const struct review *review, const struct file_history *file)
{
    struct change *change = file->change;
    struct stat_data base = change->touched->base;

    if (!is_under_git(file) || file->mode_is_own_merge || file->result != change ||
        !change->touched->remake || base.mode == change->mode || !has_mode_of_checkout(file))
        return;
    change->project_is_base = stat_data_matches(&base, &change->project);
    base.mode = change->mode;
    changeset_set_base(review->changeset, change->touched, &base, NULL);
}

/* The session has changed, moved or deleted a file that the project had. */
static void check_existing(struct edit_check *check, const struct file_history *file)
{
    struct change *change = file->change;
    struct stat_data masked = change->touched->base;
    bool keeps_bytes = change->kind == CHANGE_MODE ||
                       (change->successor && change->successor->touched->data_in_lower);
    enum conflict conflict = CONFLICT_NONE;

    change->base_holds_users_work = is_users_work(file);
    if (!keeps_bytes && !file->result)
        conflict = change->conflict ?: check_removal(file);
    else if (!keeps_bytes && file->view.exists)
        conflict = check_rewrite(check, file);
    if (conflict == CONFLICT_REVERTS && file->result == change)
        keep_older_base(check, file);
    keep_users_mode(check->review, file);
    if (conflict) {
        change->conflict = conflict;
        return;
    }
    if (same_stat_data(&masked, &change->touched->base) || change_reclassify(check->review, change))
        return;
    /* Against its new base it is no change, but one that others depend on cannot be dropped. */
    if (change->origin || change->successor || change->database)
        change->conflict = CONFLICT_REVERTS;
    else
        vec_push(&check->unchanged, change);
}

/* Whether an added file is `earlier` again, or an edit of it. In doubt, it is. */
static bool brings_back(const struct edit_check *check, const struct file_history *file,
                        const struct file_version *earlier)
{
    if (!earlier->exists || file_versions_same(earlier, &file->view))
        return earlier->exists;
    return check->comparisons_failed || !file_version_is_text(earlier) ||
           !file_version_is_text(&file->view) || keeps_half(&earlier->comparison);
}

/* The session has added a file, which may be one that the user has deleted. */
static void check_addition(struct edit_check *check, const struct file_history *file)
{
    const struct file_version *pinned = &file->in_git[IN_PINNED_HEAD];

    if (brings_back(check, file, &file->in_git[IN_INDEX]) ||
        brings_back(check, file, &file->in_git[IN_HEAD]))
        file->change->conflict = CONFLICT_REVERTS;
    else if (file_versions_same(pinned, &file->view) && !file->change->database)
        vec_push(&check->unchanged, file->change);
    else if (brings_back(check, file, pinned) || brings_back(check, file, &file->read[0]))
        file->change->conflict = CONFLICT_PROJECT_DELETED;
}

/* A branch switch and back moves a file's times, and is no edit: the conflict is a false one. */
static void check_only_touched(const struct file_history *file)
{
    struct change *change = file->change;

    if (file->git.in[IN_FIRST_HEAD].mode != git_mode(change->project.st_mode) ||
        !file_history_base_is_in(file, IN_FIRST_HEAD))
        return;
    change->conflict = CONFLICT_NONE;
    change->project_is_base = true;
}

/* A file for which needs_bytes() is false comes here unloaded, and so has no `view.exists`. */
static void check_file(struct edit_check *check, const struct file_history *file)
{
    if (file->may_be_only_touched)
        check_only_touched(file);
    else if (file->change->touched->base.mode)
        check_existing(check, file);
    else if (file->view.exists)
        check_addition(check, file);
}

/* Most changes are to a file that was committed all along, and need no look at any bytes. */
static bool needs_bytes(const struct file_history *file)
{
    const struct git_version *in = file->git.in;

    if (!file->change->touched->base.mode)
        return !file->base_is_own_merge && !file->git.is_sparse &&
               (file->read_count > 0 || in[IN_INDEX].mode || in[IN_HEAD].mode ||
                in[IN_PINNED_HEAD].mode);
    if (!file->result && !is_under_git(file))
        return false;
    return file->change->conflict || file->base_is_recent || is_users_work(file) ||
           was_committed_since_pin(file);
}

static void queue_comparison(struct edit_check *check, const struct file_version *old,
                             const struct file_version *new, struct comparison *comparison)
{
    if (!file_version_is_text(old) || (new->exists && !file_version_is_text(new)))
        return;
    *comparison = comparison_of(&old->state.bytes, &new->state.bytes);
    if (!file_versions_same(old, new))
        vec_push(&check->comparisons, comparison);
}

/*
 * An earlier version's comparison leads from last_seen() to it, or for an added file from it to the
 * view. Returns whether the view needs its comparison too.
 */
static bool queue_earlier(struct edit_check *check, const struct file_history *file,
                          struct file_version *earlier)
{
    const struct file_version *seen = file->change->touched->base.mode ? last_seen(file) : NULL;

    if (!earlier->exists || (seen && file_versions_same(seen, earlier)))
        return false;
    queue_comparison(check, seen ?: earlier, seen ? earlier : &file->view, &earlier->comparison);
    return seen;
}

/* Queues the comparisons that goes_back_to() and brings_back() use. */
static void queue_comparisons(struct edit_check *check, struct file_history *file)
{
    bool needs_view = may_be_checkout(file) || is_seen_in_doubt(check, file);

    if (!file->result || file->result->touched->data_in_lower || file->may_be_only_touched)
        return;
    for (size_t i = 0; i < GIT_PLACES; i++)
        needs_view |= queue_earlier(check, file, &file->in_git[i]);
    for (size_t i = 0; i < file->read_count; i++)
        needs_view |= queue_earlier(check, file, &file->read[i]);
    if (needs_view)
        queue_comparison(check, last_seen(file), &file->view, &file->view.comparison);
}

static void check_batch(struct edit_check *check)
{
    if (check->batch.count == 0)
        return;
    file_histories_load(check->review, &check->batch);
    VEC_EACH (struct file_history *, file, &check->batch)
        queue_comparisons(check, file);
    check->comparisons_failed = comparisons_run(&check->comparisons, EDITS_AS_IN_MERGE) < 0;
    VEC_EACH (struct file_history *, file, &check->batch) {
        check_file(check, file);
        file_history_unload(file);
    }
    vec_clear(&check->batch);
    vec_clear(&check->comparisons);
    check->batch_bytes = 0;
}

static void add_to_batch(struct edit_check *check, struct file_history *file)
{
    const struct file_history *first = vec_at(&check->batch, 0);
    const struct touched_path *touched = file->change->touched;

    if (first &&
        (check->batch_bytes >= BATCH_BYTES || strcmp(first->work_tree, file->work_tree) != 0))
        check_batch(check);
    vec_push(&check->batch, file);
    check->batch_bytes += MAX(touched->base.size, (uint64_t)touched->now.st_size);
}

static void check_changes(struct review *review, const struct change_vec *changes)
{
    AUTO(file_histories_free) struct file_history_vec files = {0};
    struct edit_check check = {.review = review,
                               .was_uploaded = session_was_uploaded(review->session)};

    file_histories_find(review, changes, &files);
    VEC_EACH (struct file_history *, file, &files) {
        if (needs_bytes(file))
            add_to_batch(&check, file);
        else
            check_file(&check, file);
    }
    check_batch(&check);
    changes_drop_unchanged(review, &check.unchanged);
    vec_clear(&check.unchanged);
}

/*
 * A checkout that brings an old name back is no rename, so renames are looked for only after the
 * first check. The deletions that turn out to be renames are then checked again, as rewrites.
 */
void lost_edits_find(struct review *review)
{
    AUTO_VEC struct change_vec unpaired = {0};
    AUTO_VEC struct change_vec old_ends = {0};

    check_changes(review, &review->changes);
    VEC_EACH (struct change *, change, &review->changes) {
        if (!change->successor)
            vec_push(&unpaired, change);
    }
    renames_find(review);
    VEC_EACH (struct change *, change, &unpaired) {
        if (change->successor)
            vec_push(&old_ends, change);
    }
    check_changes(review, &old_ends);
}
