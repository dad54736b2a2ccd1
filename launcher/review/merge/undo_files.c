#include "review/merge/undo_files.h"

#include "lib/durable.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/io_error.h"
#include "lib/log.h"
#include "overlay/temp_name.h"
#include "review/changes/content.h"
#include "review/merge/copy_entry.h"
#include "review/merge/merge_log.h"
#include "review/merge/step.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* A name in merges/N. */
struct saved_name {
    char text[32];
};

static struct saved_name saved_name(uint64_t number, const char *suffix)
{
    struct saved_name name;

    snprintf(name.text, sizeof name.text, "%" PRIu64 ".%s", number, suffix);
    return name;
}

static struct saved_name old_name(const struct step *step)
{
    return saved_name(step->number, "old");
}

static int stat_old(const struct merge_plan *plan, const struct step *step, struct stat *st)
{
    return checked(fstatat(plan->merge_dir_fd, old_name(step).text, st, AT_SYMLINK_NOFOLLOW));
}

char *undo_version_path(const struct merge_plan *plan, size_t number)
{
    return merge_log_path(plan, saved_name(number, "new").text);
}

char *undo_displaced_path(const struct merge_plan *plan, const struct step *step)
{
    return merge_log_path(plan, old_name(step).text);
}

/* Saves `bytes`, or the view's version if that is NULL, and sets `path` to the new file's. */
static int save(const struct merge_plan *plan, const struct change *change, struct saved_name name,
                const struct buf *bytes, char **path)
{
    AUTO_CLOSE int fd = content_save(plan->merge_dir_fd, name.text, plan->review->changeset, change,
                                     VERSION_VIEW, bytes);

    if (fd < 0)
        return fd;
    if (!merge_plan_syncs_in_bulk(plan) && fsync(fd) < 0)
        return negative_errno();
    *path = merge_log_path(plan, name.text);
    return 0;
}

static int save_version(const struct merge_plan *plan, struct merged_change *merged, size_t number)
{
    const struct change *change = merged->change;
    struct saved_name name = saved_name(number, "new");

    if (change->merged_text && change->selection == SELECT_MERGE)
        return save(plan, change, name, &change->merged_text->session_text, &merged->version_file);
    if (merged->unmerge == UNMERGE_VERSION && (S_ISREG(change->mode) || S_ISLNK(change->mode)))
        return save(plan, change, name, NULL, &merged->version_file);
    /* Of the rest only a symlink needs saving: a file moves here when the session drops it. */
    AUTO_FREE char *target_file = NULL;
    return change->target && !plan->no_undo ? save(plan, change, name, NULL, &target_file) : 0;
}

static int save_base(const struct merge_plan *plan, struct merged_change *merged, size_t number)
{
    const struct change *change = merged->change;
    AUTO_BUF struct buf bytes = {0};

    if (plan->no_undo || (merged->step && stat_data_matches(&merged->base, &change->project)))
        return 0;
    int r = changeset_read_base(plan->review->changeset, change->touched, &bytes);
    if (r < 0)
        return r == -ENODATA ? 0 : r;
    return save(plan, change, saved_name(number, "base"), &bytes, &merged->base_file);
}

int undo_save_versions(struct merge_plan *plan)
{
    VEC_EACH (struct merged_change *, merged, &plan->merged_changes) {
        int r = save_version(plan, merged, merged_at) ?: save_base(plan, merged, merged_at);
        if (r < 0)
            return fail_errno(r, "cannot set the session's %s aside in %s", merged->path,
                              plan->session->dir);
    }
    return 0;
}

static bool saves_old(const struct merge_plan *plan, const struct step *step)
{
    return step_displaces(step) && !plan->is_undo && plan->merge_dir_fd >= 0;
}

/*
 * A directory is never moved out: someone may be working in it, or may yet put a file there. A
 * linked file that is bound for the trash would move the ctime of its other names, unknown to the
 * session.
 */
static bool may_move(const struct merge_plan *plan, const struct step *step)
{
    return !S_ISDIR(step->before.mode) && !(plan->no_undo && step->is_linked);
}

static int save_by_copy(const struct merge_plan *plan, const struct step *step,
                        const struct at_path *from)
{
    struct saved_name name = old_name(step);

    return copy_entry(from, &(struct at_path){plan->merge_dir_fd, name.text, false},
                      !merge_plan_syncs_in_bulk(plan));
}

void undo_save_ahead(const struct merge_plan *plan, struct step *step, const struct step_site *site)
{
    struct saved_name name = old_name(step);

    if (!saves_old(plan, step) || S_ISDIR(step->before.mode))
        return;
    AUTO_AT_PATH struct at_path at = at_path_open(site->fd, site->path);
    if (at.dir_fd < 0)
        return;

    bool links = may_move(plan, step);
    int r = links ? checked(linkat(at.dir_fd, at.name, plan->merge_dir_fd, name.text, 0)) : 0;
    step->was_taken |= links && r == 0; /* like the step itself, a link moves the file's ctime */
    if (!links || r == -EXDEV)
        r = save_by_copy(plan, step, &at);
    if (r < 0)
        unlinkat(plan->merge_dir_fd, name.text, 0);
    step->is_saved_ahead = r == 0;
}

static int save_from_temp(const struct merge_plan *plan, struct step *step)
{
    AUTO_AT_PATH struct at_path temp = at_path_open(plan->project_fd, step->temp_path);

    if (temp.dir_fd < 0)
        return temp.dir_fd;
    if (!may_move(plan, step))
        return save_by_copy(plan, step, &temp);
    if (renameat(temp.dir_fd, temp.name, plan->merge_dir_fd, old_name(step).text) < 0)
        return errno == EXDEV ? save_by_copy(plan, step, &temp) : negative_errno();
    step->temp_is_removed = true;
    return 0;
}

int undo_save_displaced(const struct merge_plan *plan, struct step *step)
{
    if (!saves_old(plan, step) || step->is_saved_ahead ||
        (plan->no_undo && S_ISDIR(step->before.mode)))
        return 0;
    int r = save_from_temp(plan, step);
    if (r == 0 || !plan->no_undo)
        return r;
    unlinkat(plan->merge_dir_fd, old_name(step).text, 0);
    log_with_cause(r, "the old %s is not kept in the trash", step->path);
    return 0;
}

/*
 * Returns 1 if the project still has the entry that the step displaces, under either name, and 0 if
 * not. A power cut can keep the saved copy, and lose the rename to the temporary name.
 */
static int project_has_old(const struct merge_plan *plan, const struct step *step)
{
    struct stat st;

    int r = project_stat(plan->project_fd, step->temp_path, &st);
    if (r < 0)
        return r;
    if (st.st_mode)
        return 1;
    r = project_stat(plan->project_fd, step->path, &st);
    return r < 0 && r != -ENOTDIR ? r : is_same_entry(&step->before, &st);
}

/*
 * Copies I.old to the step's temporary name, from another file system. The copy gets that name only
 * when it is whole, because project_has_old() takes whatever has the name for the old entry.
 */
static int copy_back(const struct merge_plan *plan, const struct step *step,
                     const struct at_path *temp)
{
    struct saved_name saved = old_name(step);
    AUTO_FREE char *name = temp_name_make((uint32_t)hash_string(step->temp_path), 0);

    at_path_remove(temp->dir_fd, name); /* what an earlier try has left */
    int r = copy_entry(&(struct at_path){plan->merge_dir_fd, saved.text, false},
                       &(struct at_path){temp->dir_fd, name, false}, true)
                ?: at_path_move(temp->dir_fd, name, temp->name);
    if (r < 0) {
        at_path_remove(temp->dir_fd, name);
        return r;
    }
    return sync_path(temp->dir_fd, "");
}

int undo_return_displaced(const struct merge_plan *plan, struct step *step)
{
    struct saved_name name = old_name(step);
    struct stat st;

    if (!saves_old(plan, step))
        return 0;
    int r = stat_old(plan, step, &st);
    if (r < 0)
        return r == -ENOENT ? 0 : r;
    AUTO_AT_PATH struct at_path temp = at_path_open(plan->project_fd, step->temp_path);
    r = temp.dir_fd < 0 ? temp.dir_fd : project_has_old(plan, step);
    if (r < 0)
        return r;
    if (r > 0)
        return at_path_remove(plan->merge_dir_fd, name.text);
    step->temp_is_removed = false;
    r = checked(renameat(plan->merge_dir_fd, name.text, temp.dir_fd, temp.name));
    return r == -EXDEV ? copy_back(plan, step, &temp) : r;
}

void undo_find_other_link(const struct merge_plan *plan, struct step *step)
{
    struct stat st;

    if (step->is_linked && saves_old(plan, step) && stat_old(plan, step, &st) == 0 &&
        is_same_entry(&step->before, &st))
        step->other_link = stat_data_of(&st);
}

static int copy_from_project(const struct merge_plan *plan, const char *path, mode_t type,
                             const struct at_path *to)
{
    struct stat st;
    int r = project_stat(plan->project_fd, path, &st);

    if (r < 0 || !same_type(st.st_mode, type))
        return r < 0 && r != -ENOTDIR ? r : -ENOENT;
    AUTO_AT_PATH struct at_path from = at_path_open(plan->project_fd, path);
    return from.dir_fd < 0 ? from.dir_fd : copy_entry(&from, to, false);
}

static int copy_from_version(const struct at_path *version, const struct stat_data *entry,
                             const struct at_path *to)
{
    AUTO_BUF struct buf target = {0};

    if (S_ISDIR(entry->mode))
        return checked(mkdirat(to->dir_fd, to->name, (entry->mode & ALLPERMS) | S_IRWXU));
    if (S_ISLNK(entry->mode))
        return read_file(version->dir_fd, version->name, PATH_MAX, &target)
                   ?: checked(symlinkat(target.data ?: "", to->dir_fd, to->name));
    return copy_entry(version, to, false)
               ?: checked(fchmodat(to->dir_fd, to->name, entry->mode & ALLPERMS, 0));
}

int undo_save_carried(const struct merge_plan *plan, const struct step *removal, const char *path,
                      size_t number)
{
    struct saved_name old_file = old_name(removal);
    struct saved_name new_file = saved_name(number, "new");
    const struct at_path old = {plan->merge_dir_fd, old_file.text, false};
    const struct at_path version = {plan->merge_dir_fd, new_file.text, false};
    const struct stat_data *entry = &removal->before;

    at_path_remove(old.dir_fd, old.name); /* what an earlier try has left */
    int r = copy_from_project(plan, path, entry->mode, &old);
    if (r == -ENOENT)
        r = copy_from_version(&version, entry, &old);
    if (r != -ENOENT)
        return r;
    /* git had the file, and the user may have checked it out again. */
    return copy_from_project(plan, removal->path, entry->mode, &old)
               ?: checked(linkat(old.dir_fd, old.name, version.dir_fd, version.name, 0));
}

bool undo_is_restored(const struct merge_plan *plan, const struct step *step,
                      const struct stat *now)
{
    if (!same_type(now->st_mode, step->before.mode))
        return false;
    if (S_ISLNK(now->st_mode)) {
        AUTO_AT_PATH struct at_path at = at_path_open(plan->project_fd, step->path);
        AUTO_FREE char *old = NULL;
        AUTO_FREE char *target = NULL;
        return read_link(plan->merge_dir_fd, old_name(step).text, &old) == 0 &&
               read_link(at.dir_fd, at.name, &target) == 0 && strcmp(old, target) == 0;
    }
    if (!S_ISREG(now->st_mode))
        return true;

    AUTO_CLOSE int old_fd = open_regular(plan->merge_dir_fd, old_name(step).text);
    AUTO_CLOSE int now_fd = open_regular(plan->project_fd, step->path);
    return old_fd >= 0 && now_fd >= 0 && same_contents(old_fd, now_fd) == 1;
}

int undo_fetch(const struct merge_plan *plan, const struct step *step, const struct at_path *at)
{
    struct saved_name name = old_name(step);

    /* Another user's file cannot be linked, and a copy would not be theirs. */
    if (!S_ISDIR(step->mode) &&
        (linkat(plan->merge_dir_fd, name.text, at->dir_fd, at->name, 0) == 0 ||
         (errno == EPERM && renameat(plan->merge_dir_fd, name.text, at->dir_fd, at->name) == 0)))
        return 0;
    return copy_entry(&(struct at_path){plan->merge_dir_fd, name.text, false}, at, false);
}

int undo_return_fetched(const struct merge_plan *plan, struct step *step)
{
    struct saved_name name = old_name(step);
    struct stat st;
    bool was_moved = step->original.mode && step_installs(step) && !S_ISDIR(step->mode) &&
                     stat_old(plan, step, &st) == -ENOENT;

    if (!was_moved || (step->taken && step->action == ACTION_REPLACE))
        return 0;
    unsigned seq = io_error_seq();
    if (step->taken && refresh_stat_data(plan->project_fd, step->path, &step->after) < 0)
        return io_error_since(seq);

    AUTO_AT_PATH struct at_path at =
        at_path_open(plan->project_fd, step->taken ? step->path : step->temp_path);
    int r = at.dir_fd < 0 ? at.dir_fd
                          : checked(renameat(at.dir_fd, at.name, plan->merge_dir_fd, name.text));
    return r == -ENOENT ? 0 : r;
}
