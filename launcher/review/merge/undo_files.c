#include "review/merge/undo_files.h"

#include "lib/file.h"
#include "lib/io_error.h"
#include "lib/log.h"
#include "review/changes/content.h"
#include "review/merge/copy_entry.h"
#include "review/merge/merge_log.h"
#include "review/merge/step.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct kept_name {
    char text[32];
};

static struct kept_name kept_name(uint64_t number, const char *suffix)
{
    struct kept_name name;

    snprintf(name.text, sizeof name.text, "%" PRIu64 ".%s", number, suffix);
    return name;
}

/* `bytes` may be NULL, for the view's version. */
static int save(const struct merge_plan *plan, const struct change *change, struct kept_name name,
                const struct buf *bytes, char **file)
{
    AUTO_CLOSE int fd =
        open_beneath(plan->merge_dir_fd, name.text, O_WRONLY | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return fd;
    int r = bytes ? write_all(fd, bytes->data, bytes->length)
                  : content_copy(plan->review->changeset, change, VERSION_VIEW, fd);
    if (r == 0 && !merge_plan_syncs_in_bulk(plan))
        r = checked(fsync(fd));
    if (r == 0)
        *file = merge_log_path(plan, name.text);
    return r;
}

char *undo_version_path(const struct merge_plan *plan, size_t number)
{
    return merge_log_path(plan, kept_name(number, "new").text);
}

static int keep_version(const struct merge_plan *plan, struct merged_change *merged_change,
                        size_t number)
{
    const struct change *change = merged_change->change;
    struct kept_name name = kept_name(number, "new");

    if (merged_change->step && change->merged_text)
        return save(plan, change, name, &change->merged_text->session_text,
                    &merged_change->version_file);
    if (merged_change->unmerge == UNMERGE_VERSION &&
        (S_ISREG(change->mode) || S_ISLNK(change->mode)))
        return save(plan, change, name, NULL, &merged_change->version_file);
    /* A regular file moves here when the session lets go of it. */
    AUTO_FREE char *target_file = NULL;
    return change->target && !plan->no_undo ? save(plan, change, name, NULL, &target_file) : 0;
}

static int keep_base(const struct merge_plan *plan, struct merged_change *merged_change,
                     size_t number)
{
    const struct change *change = merged_change->change;
    AUTO_BUF struct buf bytes = {0};

    if (plan->no_undo ||
        (merged_change->step && stat_data_matches(&merged_change->base, &change->project)))
        return 0;
    int r = changeset_read_base(plan->review->changeset, change->touched, &bytes);
    if (r < 0)
        return r == -ENODATA ? 0 : r;
    return save(plan, change, kept_name(number, "base"), &bytes, &merged_change->base_file);
}

int undo_save_versions(struct merge_plan *plan)
{
    VEC_EACH (struct merged_change *, merged_change, &plan->merged_changes) {
        int r = keep_version(plan, merged_change, merged_change_at);
        if (r == 0)
            r = keep_base(plan, merged_change, merged_change_at);
        if (r < 0)
            return fail_errno(r, "cannot set the session's %s aside in %s", merged_change->path,
                              plan->session->dir);
    }
    return 0;
}

static bool is_kept(const struct merge_plan *plan, const struct step *step)
{
    return step_displaces(step) && !plan->is_undo && plan->merge_dir_fd >= 0;
}

/*
 * A directory is never moved out: someone may be working in it, or may yet put a file there. A file
 * on its way to the trash would move the ctime of its other names, unknown to the session.
 */
static bool may_move(const struct merge_plan *plan, const struct step *step)
{
    return !S_ISDIR(step->before.mode) && !(plan->no_undo && step->is_linked);
}

static int copy_to_folder(const struct merge_plan *plan, const struct at_path *from,
                          struct kept_name name)
{
    return copy_entry(from, &(struct at_path){plan->merge_dir_fd, name.text, false},
                      !merge_plan_syncs_in_bulk(plan));
}

static int set_aside(const struct merge_plan *plan, struct step *step, struct kept_name name)
{
    AUTO_AT_PATH struct at_path temp_path = at_path_open(plan->project_fd, step->temp_path);

    if (temp_path.dir_fd < 0)
        return temp_path.dir_fd;
    bool moves = may_move(plan, step);
    if (moves && renameat(temp_path.dir_fd, temp_path.name, plan->merge_dir_fd, name.text) == 0) {
        step->temp_is_removed = true;
        return 0;
    }
    if (moves && errno != EXDEV)
        return negative_errno();
    return copy_to_folder(plan, &temp_path, name);
}

void undo_save_ahead(const struct merge_plan *plan, struct step *step)
{
    struct kept_name name = kept_name(step->number, "old");

    if (!is_kept(plan, step) || S_ISDIR(step->before.mode))
        return;
    AUTO_AT_PATH struct at_path at = at_path_open(plan->project_fd, step->path);
    int r = at.dir_fd < 0 ? at.dir_fd
            : may_move(plan, step)
                ? checked(linkat(at.dir_fd, at.name, plan->merge_dir_fd, name.text, 0))
                : -EXDEV;
    step->was_taken |= r == 0; /* as far as its ctime goes */
    if (r == -EXDEV)
        r = copy_to_folder(plan, &at, name);
    if (r < 0)
        unlinkat(plan->merge_dir_fd, name.text, 0);
    step->is_kept_ahead = r >= 0;
}

int undo_save_displaced(const struct merge_plan *plan, struct step *step)
{
    struct kept_name name = kept_name(step->number, "old");

    if (!is_kept(plan, step) || step->is_kept_ahead ||
        (plan->no_undo && S_ISDIR(step->before.mode)))
        return 0;
    int r = set_aside(plan, step, name);
    if (r >= 0 || !plan->no_undo)
        return r;
    unlinkat(plan->merge_dir_fd, name.text, 0);
    log_with_cause(r, "the old %s is not kept in the trash", step->path);
    return 0;
}

/*
 * 1 if the project still has what the step displaces, so that what was kept is only a copy. A power
 * cut can keep that copy, and lose the rename to the temporary name name.
 */
static int was_only_copied(const struct merge_plan *plan, const struct step *step)
{
    struct stat st;
    int r = project_stat(plan->project_fd, step->temp_path, &st);

    if (r < 0 || st.st_mode)
        return r < 0 ? r : 1;
    r = project_stat(plan->project_fd, step->path, &st);
    return r < 0 && r != -ENOTDIR ? r : is_same_entry(&step->before, &st);
}

int undo_unsave_displaced(const struct merge_plan *plan, struct step *step)
{
    struct kept_name name = kept_name(step->number, "old");
    struct stat st;

    if (!is_kept(plan, step))
        return 0;
    if (fstatat(plan->merge_dir_fd, name.text, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : negative_errno();
    AUTO_AT_PATH struct at_path temp_path = at_path_open(plan->project_fd, step->temp_path);
    int r = temp_path.dir_fd < 0 ? temp_path.dir_fd : was_only_copied(plan, step);
    if (r != 0)
        return r < 0 ? r : at_path_remove(plan->merge_dir_fd, name.text);
    step->temp_is_removed = false;
    r = checked(renameat(plan->merge_dir_fd, name.text, temp_path.dir_fd, temp_path.name));
    if (r != -EXDEV)
        return r;
    r = copy_entry(&(struct at_path){plan->merge_dir_fd, name.text, false}, &temp_path, true);
    if (r >= 0)
        return 0;
    /* Half a copy would pass for the old file. */
    at_path_remove(plan->project_fd, step->temp_path);
    return r;
}

void undo_find_other_link(const struct merge_plan *plan, struct step *step)
{
    struct kept_name name = kept_name(step->number, "old");
    struct stat st;

    if (step->is_linked && is_kept(plan, step) &&
        fstatat(plan->merge_dir_fd, name.text, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
        is_same_entry(&step->before, &st))
        step->other_link = stat_data_of(&st);
}

char *undo_displaced_path(const struct merge_plan *plan, const struct step *step)
{
    return merge_log_path(plan, kept_name(step->number, "old").text);
}

static bool has_same_target(const struct merge_plan *plan, const struct step *step)
{
    AUTO_AT_PATH struct at_path at = at_path_open(plan->project_fd, step->path);
    AUTO_FREE char *old = NULL;
    AUTO_FREE char *now = NULL;

    return read_link(plan->merge_dir_fd, kept_name(step->number, "old").text, &old) == 0 &&
           read_link(at.dir_fd, at.name, &now) == 0 && strcmp(old, now) == 0;
}

bool undo_is_restored(const struct merge_plan *plan, const struct step *step,
                      const struct stat *now)
{
    if (!same_type(now->st_mode, step->before.mode))
        return false;
    if (!S_ISREG(now->st_mode))
        return !S_ISLNK(now->st_mode) || has_same_target(plan, step);

    AUTO_CLOSE int old_fd = open_regular(plan->merge_dir_fd, kept_name(step->number, "old").text);
    AUTO_CLOSE int now_fd = open_regular(plan->project_fd, step->path);
    return old_fd >= 0 && now_fd >= 0 && same_contents(old_fd, now_fd) == 1;
}

int undo_fetch(const struct merge_plan *plan, const struct step *step, const struct at_path *at)
{
    struct kept_name name = kept_name(step->number, "old");

    /* Another user's file cannot be linked, and a copy would not be theirs. */
    if (!S_ISDIR(step->mode) &&
        (linkat(plan->merge_dir_fd, name.text, at->dir_fd, at->name, 0) == 0 ||
         (errno == EPERM && renameat(plan->merge_dir_fd, name.text, at->dir_fd, at->name) == 0)))
        return 0;
    return copy_entry(&(struct at_path){plan->merge_dir_fd, name.text, false}, at, false);
}

static bool was_moved_out(const struct merge_plan *plan, const struct step *step)
{
    struct stat st;

    return step->original.mode && step_installs(step) && !S_ISDIR(step->mode) &&
           fstatat(plan->merge_dir_fd, kept_name(step->number, "old").text, &st,
                   AT_SYMLINK_NOFOLLOW) < 0 &&
           errno == ENOENT;
}

int undo_unfetch(const struct merge_plan *plan, struct step *step)
{
    if (!was_moved_out(plan, step) || (step->taken && step->action == ACTION_REPLACE))
        return 0;
    unsigned mark = io_error_seq();
    if (step->taken && step_refresh_stat(plan->project_fd, step->path, &step->after) < 0)
        return io_error_since(mark);

    AUTO_AT_PATH struct at_path at =
        at_path_open(plan->project_fd, step->taken ? step->path : step->temp_path);
    int r = at.dir_fd < 0 ? at.dir_fd
                          : checked(renameat(at.dir_fd, at.name, plan->merge_dir_fd,
                                             kept_name(step->number, "old").text));
    return r == -ENOENT ? 0 : r;
}
