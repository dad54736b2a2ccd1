#include "review/merge/undo.h"

#include "git/index.h"
#include "lib/dir.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/merge/apply.h"
#include "review/merge/merge_log.h"
#include "review/merge/merge_plan.h"
#include "review/merge/step.h"
#include "review/merge/undo_files.h"

#include <string.h>

/* Checking out another branch and back moves a file's times, and is no edit. */
static bool is_as_merged(const struct undo *undo, const struct step *step, const struct stat *st)
{
    if (stat_data_matches(&step->after, st))
        return true;
    if (st->st_mode != step->after.mode || (uint64_t)st->st_size != step->after.size)
        return false;
    if (step->hash)
        return content_hash_matches(undo->plan.project_fd, step->path, step->hash);
    return !S_ISREG(st->st_mode) || same_time(st->st_mtim, step->after.mtime);
}

static void reverse(struct undo *undo, const struct step *step, enum action action,
                    const struct stat *now)
{
    struct step *back = merge_plan_add(&undo->plan, action, step->path, step->before.mode);

    back->number = step->number;
    back->before = stat_data_of(now);
    back->original = step->before;
}

/* `staying` is in the order of undo_steps() while that runs. */
static int compare_backwards(const void *path, const void *item)
{
    return strcmp(*(char *const *)item, path);
}

static bool holds_other_files(const struct undo *undo, const char *dir)
{
    AUTO_OWNED struct strvec names = {0};

    if (list_dir(undo->plan.project_fd, dir, &names) < 0)
        return true;
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir, name);
        if (!step_find(&undo->merge.steps, ACTION_CREATE, path) ||
            vec_search(&undo->kept_paths, path, compare_backwards))
            return true;
    }
    return false;
}

/* For a step that displaced something. git keeps no more of a mode than the executable bit. */
static bool is_as_before(const struct undo *undo, const struct step *step, const struct stat *now)
{
    return step && git_mode(now->st_mode) == git_mode(step->before.mode) &&
           undo_is_restored(&undo->merge, step, now);
}

static bool count_as_undone(struct undo *undo, const struct step *step)
{
    vec_push(&undo->undone, step->path);
    return true;
}

/* Each of these returns whether the entry is fit to be undone. */
static bool undo_creation(struct undo *undo, const struct step *step, const struct stat *now)
{
    const struct step *took_a_place = step_find(&undo->merge.steps, ACTION_REMOVE, step->path);

    if (!now->st_mode || is_as_before(undo, took_a_place, now))
        return count_as_undone(undo, step);
    if (S_ISDIR(step->mode) ? !S_ISDIR(now->st_mode) : !is_as_merged(undo, step, now))
        return false;
    bool stays = S_ISDIR(step->mode) && holds_other_files(undo, step->path);
    if (stays)
        vec_push(&undo->kept_paths, step->path);
    else
        reverse(undo, step, ACTION_REMOVE, now);
    return !(stays && took_a_place);
}

static bool undo_removal(struct undo *undo, const struct step *step, const struct stat *now,
                         bool is_obstructed)
{
    AUTO_FREE char *dir = path_dirname(step->path);

    if (is_as_before(undo, step, now))
        return count_as_undone(undo, step);
    reverse(undo, step, ACTION_CREATE, &(struct stat){0});
    if (is_obstructed)
        return step_find(&undo->merge.steps, ACTION_REMOVE, dir);
    return !now->st_mode || step_find(&undo->merge.steps, ACTION_CREATE, step->path);
}

/* A chmod overwrites no bytes, so they are free to have changed. */
static bool undo_mode(struct undo *undo, const struct step *step, const struct stat *now)
{
    if (!step->mode || step->mode == step->before.mode)
        return true;
    if (now->st_mode == step->before.mode)
        return count_as_undone(undo, step);
    reverse(undo, step, step->action, now);
    return now->st_mode == step->mode;
}

static bool undo_step(struct undo *undo, const struct step *step, const struct stat *now,
                      bool is_obstructed)
{
    switch (step->action) {
    case ACTION_CREATE:
        return undo_creation(undo, step, now);
    case ACTION_REMOVE:
        return undo_removal(undo, step, now, is_obstructed);
    case ACTION_REPLACE:
        if (!is_as_merged(undo, step, now) && is_as_before(undo, step, now))
            return count_as_undone(undo, step);
        reverse(undo, step, ACTION_REPLACE, now);
        return is_as_merged(undo, step, now);
    default:
        return undo_mode(undo, step, now);
    }
}

/* Backwards, so that a new directory comes after all that it holds. */
static int undo_steps(struct undo *undo)
{
    for (size_t i = undo->merge.steps.count; i-- > 0;) {
        const struct step *step = undo->merge.steps.items[i];
        struct stat now;
        int r = project_stat(undo->plan.project_fd, step->path, &now);
        if (r < 0 && r != -ENOTDIR)
            return fail_errno(r, "cannot read %s in the project", step->path);
        if (!undo_step(undo, step, &now, r == -ENOTDIR))
            vec_push(&undo->edited, step->path);
    }
    strvec_sort(&undo->edited);
    strvec_sort(&undo->undone);
    strvec_sort(&undo->kept_paths);
    return 0;
}

/* Returns false if the session's version was not kept. */
static bool hold_kept_version(const struct merge_plan *merge, struct merged_change *merged_change,
                              size_t number)
{
    AUTO_FREE char *path = undo_version_path(merge, number);
    bool has_bytes = S_ISREG(merged_change->mode) || S_ISLNK(merged_change->mode);

    if (merged_change->version_file || merged_change->unmerge == UNMERGE_MODE)
        return true;
    if (has_bytes && checked(faccessat(merge->session->dir_fd, path, F_OK, 0)) < 0)
        return false;
    merged_change->version_file = has_bytes ? TAKE_PTR(path) : NULL;
    merged_change->unmerge = UNMERGE_VERSION;
    return true;
}

/* What is back in the project is another file than the base, so only the bytes can show it the
 * same. */
static void keep_base_bytes(const struct merge_plan *merge, struct merged_change *merged_change)
{
    const struct step *step = step_find(&merge->steps, ACTION_REPLACE, merged_change->path)
                                  ?: step_find(&merge->steps, ACTION_REMOVE, merged_change->path);

    if (step && S_ISREG(step->before.mode) && same_stat_data(&step->before, &merged_change->base) &&
        !merged_change->base_file)
        merged_change->base_file = undo_displaced_path(merge, step);
}

/* What the project has lost since the merge comes from the merge's folder instead. */
static void replace_undone(struct undo *undo)
{
    const struct merge_plan *merge = &undo->merge;

    VEC_EACH (struct merged_change *, merged_change, &merge->merged_changes) {
        if (!strvec_has(&undo->undone, merged_change->path) || !merged_change->step)
            continue;
        keep_base_bytes(merge, merged_change);
        if (!hold_kept_version(merge, merged_change, merged_change_at))
            vec_push(&undo->missing, merged_change->path);
    }
}

static void list_reclaims(struct undo *undo)
{
    VEC_EACH (struct merged_change *, merged_change, &undo->merge.merged_changes) {
        bool comes_back = merged_change->step ? !strvec_has(&undo->kept_paths, merged_change->path)
                                              : merged_change->unmerge == UNMERGE_VERSION;
        if (comes_back)
            vec_push(&undo->plan.unmerges, merged_change);
    }
}

static bool is_out_of_reach(struct changeset *changeset, const struct step *step)
{
    return step->before.mode &&
           changeset_hides(changeset, &(struct touched_path){.path = step->path}) &&
           !side_mode(changeset, SIDE_VIEW, step->path);
}

static int find_hidden(struct undo *undo)
{
    AUTO_CHANGESET struct changeset *changeset = NULL;
    int r = changeset_read(undo->plan.session, &changeset);

    if (r < 0)
        return r;
    VEC_EACH (struct step *, step, &undo->plan.steps) {
        if (is_out_of_reach(changeset, step))
            vec_push(&undo->hidden, step->path);
    }
    strvec_sort(&undo->hidden);
    return 0;
}

static int make_plan(struct session *session, struct undo *undo)
{
    int r = merge_log_load_last(session, &undo->merge);

    if (r == 0 && undo->merge.no_undo)
        return fail(-ENOENT, "the last merge of session %s was made with --no-undo", session->name);
    if (r == 0)
        r = merge_plan_begin(session, &undo->plan);
    if (r < 0)
        return r;
    undo->plan.is_undo = true;
    undo->plan.number = undo->merge.number;
    r = undo_steps(undo);
    replace_undone(undo);
    list_reclaims(undo);
    if (r == 0)
        r = find_hidden(undo);
    return r < 0 || undo->edited.count > 0 ? r : parent_dirs_arrange(&undo->plan);
}

int undo_plan(struct session *session, struct undo *undo)
{
    unsigned mark = io_error_seq();
    int r = make_plan(session, undo);

    if (r < 0)
        return r;
    r = io_error_since(mark);
    return r < 0 ? fail_errno(r, "cannot tell what to undo in session %s", session->name) : 0;
}

int undo_run(struct undo *undo, FILE *progress_out)
{
    return apply_plan(&undo->plan, progress_out);
}

void undo_clear(struct undo *undo)
{
    vec_clear(&undo->edited);
    vec_clear(&undo->hidden);
    vec_clear(&undo->undone);
    vec_clear(&undo->missing);
    vec_clear(&undo->kept_paths);
    merge_plan_clear(&undo->plan);
    merge_plan_clear(&undo->merge);
}
