#include "review/merge/undo.h"

#include "git/index.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/update/view_cursor.h"
#include "review/changes/content.h"
#include "review/merge/apply.h"
#include "review/merge/merge_log.h"
#include "review/merge/step.h"
#include "review/merge/undo_files.h"

#include <assert.h>
#include <fcntl.h>
#include <string.h>

static bool content_hash_matches(int project_fd, const char *path, uint64_t hash)
{
    AUTO_CLOSE int fd = open_beneath(project_fd, path, O_PATH | O_NOFOLLOW, 0);
    AUTO_FREE char *target = NULL;
    AUTO_BUF struct buf bytes = {0};

    if (fd >= 0 && read_link(fd, "", &target) == 0)
        return content_hash(target, strlen(target)) == hash;
    return read_file(project_fd, path, SIZE_MAX, &bytes) == 0 &&
           content_hash(bytes.data, bytes.length) == hash;
}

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

static void add_reverse_step(struct undo *undo, const struct step *step, enum action action,
                             const struct stat *now)
{
    struct step *back = merge_plan_add(&undo->plan, action, step->path, step->before.mode);

    back->number = step->number;
    back->before = stat_data_of(now);
    back->original = step->before;
}

/* While undo_steps() runs, `kept_paths` is sorted backwards. */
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

/* Whether the project has what the step displaced. Of a mode, git keeps the executable bit. */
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

static bool undo_creation(struct undo *undo, const struct step *step, const struct stat *now)
{
    const struct step *removal = step_find(&undo->merge.steps, ACTION_REMOVE, step->path);

    if (!now->st_mode || is_as_before(undo, removal, now))
        return count_as_undone(undo, step);
    if (S_ISDIR(step->mode) ? !S_ISDIR(now->st_mode) : !is_as_merged(undo, step, now))
        return false;
    bool stays = S_ISDIR(step->mode) && holds_other_files(undo, step->path);
    if (stays)
        vec_push(&undo->kept_paths, step->path);
    else
        add_reverse_step(undo, step, ACTION_REMOVE, now);
    return !(stays && removal);
}

static bool undo_removal(struct undo *undo, const struct step *step, const struct stat *now,
                         bool is_obstructed)
{
    AUTO_FREE char *dir = path_dirname(step->path);

    if (is_as_before(undo, step, now))
        return count_as_undone(undo, step);
    add_reverse_step(undo, step, ACTION_CREATE, &(struct stat){0});
    if (is_obstructed)
        return step_find(&undo->merge.steps, ACTION_REMOVE, dir);
    return !now->st_mode || step_find(&undo->merge.steps, ACTION_CREATE, step->path);
}

/* A chmod overwrites no bytes, so the user is free to have changed those. */
static bool undo_mode(struct undo *undo, const struct step *step, const struct stat *now)
{
    if (!step->mode || step->mode == step->before.mode)
        return true;
    if (now->st_mode == step->before.mode)
        return count_as_undone(undo, step);
    add_reverse_step(undo, step, step->action, now);
    return now->st_mode == step->mode;
}

/* Plans the reverse of a step. Returns false if the user has changed the entry since. */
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
        add_reverse_step(undo, step, ACTION_REPLACE, now);
        return is_as_merged(undo, step, now);
    default:
        return undo_mode(undo, step, now);
    }
}

/* Goes backwards, so that a new directory comes after all that it holds. */
static int undo_steps(struct undo *undo)
{
    for (size_t i = undo->merge.steps.count; i-- > 0;) {
        const struct step *step = undo->merge.steps.items[i];
        struct stat now;
        if (step->moves_dir)
            continue;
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

/* For a change that the project has lost: takes its versions from merges/N. False if they are not
 * there. */
static bool use_saved(const struct merge_plan *merge, struct merged_change *merged, size_t number)
{
    const struct step *step = step_find(&merge->steps, ACTION_REPLACE, merged->path)
                                  ?: step_find(&merge->steps, ACTION_REMOVE, merged->path);
    AUTO_FREE char *path = undo_version_path(merge, number);
    bool has_bytes = S_ISREG(merged->mode) || S_ISLNK(merged->mode);

    /*
     * A restored file is another inode than the base, so only bytes can show that they are equal.
     */
    if (step && S_ISREG(step->before.mode) && same_stat_data(&step->before, &merged->base) &&
        !merged->base_file)
        merged->base_file = undo_displaced_path(merge, step);
    if (merged->version_file || merged->unmerge == UNMERGE_MODE)
        return true;
    if (has_bytes && checked(faccessat(merge->session->dir_fd, path, F_OK, 0)) < 0)
        return false;
    merged->version_file = has_bytes ? TAKE_PTR(path) : NULL;
    merged->unmerge = UNMERGE_VERSION;
    return true;
}

/* Lists the changes that go back to the session. */
static void list_unmerges(struct undo *undo)
{
    VEC_EACH (struct merged_change *, merged, &undo->merge.merged_changes) {
        if (merged->step && strvec_has(&undo->undone, merged->path) &&
            !use_saved(&undo->merge, merged, merged_at))
            vec_push(&undo->missing, merged->path);
        if (merged->step ? !strvec_has(&undo->kept_paths, merged->path)
                         : merged->unmerge == UNMERGE_VERSION)
            vec_push(&undo->plan.unmerges, merged);
    }
}

static void find_hidden(struct undo *undo)
{
    struct changeset *changeset = undo->changeset;
    AUTO_VIEW_CURSOR struct view_cursor cursor = {.overlay = changeset->overlay};

    VEC_EACH (struct step *, step, &undo->plan.steps) {
        struct node *shown = NULL;
        if (step->before.mode && *step->path && view_cursor_find(&cursor, step->path, &shown) < 0 &&
            changeset_hides(changeset, &(struct touched_path){.path = step->path}))
            vec_push(&undo->hidden, step->path);
    }
    strvec_sort(&undo->hidden);
}

int undo_plan(struct session *session, struct undo *undo)
{
    unsigned seq = io_error_seq();

    int r = merge_log_load_last(session, &undo->merge);
    if (r < 0)
        return r;
    if (undo->merge.no_undo)
        return fail(-ENOENT, "the last merge of session %s was made with --no-undo", session->name);
    r = merge_plan_init(session, &undo->plan);
    if (r < 0)
        return r;
    undo->plan.is_undo = true;
    undo->plan.number = undo->merge.number;
    r = changeset_read(session, &undo->changeset) ?: undo_plan_dir_moves(undo) ?: undo_steps(undo);
    if (r < 0)
        return r;
    list_unmerges(undo);
    strvec_sort(&undo->missing);
    find_hidden(undo);
    changeset_release(&undo->changeset);
    r = undo->edited.count == 0 ? merge_plan_add_parent_dirs(&undo->plan) : 0;
    if (r < 0)
        return r;
    r = io_error_since(seq);
    return r < 0 ? fail_errno(r, "cannot tell what to undo in session %s", session->name) : 0;
}

int undo_run(struct undo *undo, FILE *progress_out)
{
    assert(undo->edited.count == 0 && undo->hidden.count == 0);
    return apply_plan(&undo->plan, progress_out);
}

void undo_clear(struct undo *undo)
{
    vec_clear(&undo->edited);
    vec_clear(&undo->hidden);
    vec_clear(&undo->undone);
    vec_clear(&undo->missing);
    vec_clear(&undo->kept_paths);
    changeset_release(&undo->changeset);
    merge_plan_clear(&undo->plan);
    merge_plan_clear(&undo->merge);
}
