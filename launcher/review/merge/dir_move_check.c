#include "review/merge/dir_move_check.h"

#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/merge/at_path.h"
#include "review/merge/step.h"

#include <fcntl.h>

static int project_fd_of(const struct dir_move_check *check)
{
    return check->review->changeset->project_fd;
}

static char *find_existing_parent(const struct dir_move_check *check)
{
    char *dir = xstrdup(check->to);
    struct stat st = {0};

    while (!S_ISDIR(st.st_mode) && path_pop(dir))
        project_stat(project_fd_of(check), dir, &st);
    return dir;
}

static bool stat_mount(int project_fd, const char *dir, struct statx *x)
{
    AUTO_CLOSE int fd = open_beneath(project_fd, dir, O_PATH | O_DIRECTORY, 0);

    return fd >= 0 && checked(statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, x)) == 0;
}

/* The device counts too, since a btrfs subvolume has its own on the same mount. */
static bool on_one_mount(int project_fd, const char *a, const char *b)
{
    struct statx left;
    struct statx right;

    return stat_mount(project_fd, a, &left) && stat_mount(project_fd, b, &right) &&
           left.stx_mnt_id == right.stx_mnt_id && left.stx_dev_major == right.stx_dev_major &&
           left.stx_dev_minor == right.stx_dev_minor;
}

bool dir_move_check_mount(const struct dir_move_check *check)
{
    AUTO_FREE char *old_parent = path_dirname(check->from);
    AUTO_FREE char *new_parent = find_existing_parent(check);

    return on_one_mount(project_fd_of(check), check->from, old_parent) &&
           on_one_mount(project_fd_of(check), check->from, new_parent);
}

/* Reads a file of ignore rules as the project will have it. */
static int read_after_move(void *context, const char *path, struct buf *out)
{
    const struct dir_move_check *check = context;
    const struct change *change = change_find(&check->review->changes, path);
    AUTO_FREE char *old =
        path_is_within(path, check->to) ? path_rebase(path, check->to, check->from) : NULL;

    if (!change || change->selection != SELECT_MERGE) {
        const struct change *removal = old ? change_find(&check->review->changes, old) : NULL;
        return removal && removal->selection == SELECT_MERGE
                   ? -ENOENT
                   : side_read_project(check->review->changeset, old ?: path, out);
    }
    if (!change->merged_text)
        return side_read_view(check->review->changeset, path, out);
    buf_add(out, change->merged_text->result.data, change->merged_text->result.length);
    return 0;
}

static bool is_in_nested_repository(int project_fd, const char *path)
{
    AUTO_FREE char *dir = xstrdup(path);
    struct stat st = {0};

    while (!st.st_mode && path_pop(dir) && *dir) {
        AUTO_FREE char *dot_git = path_join(dir, ".git");
        project_stat(project_fd, dot_git, &st);
    }
    return st.st_mode;
}

static void load(struct dir_move_check *check)
{
    static const int lists[] = {PATTERNS_HIDE, PATTERNS_HIDE_KEY, PATTERNS_SHOW};
    const struct review *review = check->review;
    const char *project = review->session->project;

    if (check->is_loaded)
        return;
    check->is_loaded = true;
    check->in_nested_repository = is_in_nested_repository(project_fd_of(check), check->from) ||
                                  is_in_nested_repository(project_fd_of(check), check->to);
    check->has_bad_settings = sensitive_init(&check->sensitive, review) < 0;
    strvec_push_copies(&check->sensitive.targets, &review->sensitive_targets);
    for (size_t i = 0; i < LENGTH(lists); i++)
        patterns_add_all(&check->hiding[i], &review->session->patterns[lists[i]]);
    repository_discover(project, &check->repository);
    ignore_start(&check->ignore_before, side_read_project, review->changeset, &check->repository);
    ignore_start(&check->ignore_after, read_after_move, check, &check->repository);
    check->existing_parent = find_existing_parent(check);
    AUTO_FREE char *dir =
        *check->existing_parent ? path_join(project, check->existing_parent) : xstrdup(project);
    check->tracked = tracked_new(dir);
}

/* Files among installed packages are not searched for credentials. */
static bool is_in_dependencies(const char *path)
{
    AUTO_FREE char *dir = xstrdup(path);

    while (path_pop(dir)) {
        if (is_dependency_dir(path_basename(dir)))
            return true;
    }
    return false;
}

static bool patterns_agree(const struct dir_move_check *check, const char *old, const char *new,
                           bool is_dir)
{
    for (size_t i = 0; i < LENGTH(check->hiding); i++) {
        const struct patterns *patterns = &check->hiding[i];
        if (patterns_match(patterns, old, is_dir) != patterns_match(patterns, new, is_dir))
            return false;
    }
    return true;
}

/* The view shows a file whose name git has committed, whatever is in it. */
static bool stays_as_hidden(struct dir_move_check *check, const char *old, const char *new,
                            bool is_dir)
{
    return patterns_agree(check, old, new, is_dir) &&
           (is_in_dependencies(old) || !is_in_dependencies(new)) &&
           !tracked_has(check->tracked, path_relative(new, check->existing_parent));
}

/* A symlink is not followed, so it counts as a directory with whatever a pattern names in it. */
static bool is_sensitive(struct dir_move_check *check, const char *path, mode_t mode,
                         bool is_ignored)
{
    const struct change change = {
        .touched = &(struct touched_path){0},
        .path = path,
        .mode = S_ISLNK(mode) ? S_IFDIR : mode,
        .group = is_ignored ? GROUP_IGNORED : GROUP_SOURCE,
    };

    return sensitive_match(&check->sensitive, &change) ||
           (S_ISLNK(mode) && sensitive_at_or_beneath(&check->sensitive, path));
}

/* A nested repository goes by ignore rules of its own, which are not read here. */
static bool stays_as_ignored(struct dir_move_check *check, const char *old, const char *new,
                             bool is_dir)
{
    return !check->in_nested_repository && (ignore_match(&check->ignore_after, new, is_dir) > 0 ||
                                            ignore_match(&check->ignore_before, old, is_dir) == 0);
}

bool dir_move_check_entry(struct dir_move_check *check, const char *path)
{
    AUTO_FREE char *new = path_rebase(path, check->from, check->to);
    struct stat st;

    load(check);
    /* A nested repository has an index of its own, and may be tied to its place. */
    if (check->has_bad_settings || after_store(path) || after_store(new) ||
        project_stat(project_fd_of(check), path, &st) < 0)
        return false;
    bool is_dir = S_ISDIR(st.st_mode);
    bool is_ignored = ignore_match(&check->ignore_after, new, is_dir) > 0;
    return stays_as_ignored(check, path, new, is_dir) &&
           stays_as_hidden(check, path, new, is_dir) &&
           !is_sensitive(check, new, st.st_mode, is_ignored);
}

bool dir_move_check_ignored(struct dir_move_check *check, const char *path)
{
    AUTO_FREE char *new = path_rebase(path, check->from, check->to);

    load(check);
    return stays_as_ignored(check, path, new, false);
}

bool dir_move_check_return(struct dir_move_check *check, const char *path,
                           const struct stat_data *carried)
{
    AUTO_FREE char *new = path_rebase(path, check->from, check->to);
    struct stat st;

    load(check);
    if (project_stat(project_fd_of(check), path, &st) < 0)
        return false;
    bool is_dir = S_ISDIR(st.st_mode);
    bool is_safe = is_same_entry(carried, &st) ? patterns_agree(check, path, new, is_dir)
                                               : stays_as_hidden(check, path, new, is_dir);
    AUTO_FREE char *old = xstrdup(path);
    return is_safe ||
           !changeset_hides(check->review->changeset, &(struct touched_path){.path = old});
}

void dir_move_check_clear(struct dir_move_check *check)
{
    if (!check->is_loaded)
        return;
    sensitive_clear(&check->sensitive);
    for (size_t i = 0; i < LENGTH(check->hiding); i++)
        patterns_clear(&check->hiding[i]);
    ignore_clear(&check->ignore_before);
    ignore_clear(&check->ignore_after);
    repository_clear(&check->repository);
    free(check->existing_parent);
    tracked_free(check->tracked);
}

int dir_move_list_beneath(int project_fd, struct strvec *paths)
{
    VEC_EACH (const char *, path, paths) {
        AUTO_OWNED struct strvec names = {0};
        int r = list_dir(project_fd, path, &names);
        if (r < 0 && !is_absence(r))
            return r;
        VEC_EACH (const char *, name, &names)
            vec_push(paths, path_join(path, name));
    }
    strvec_sort(paths);
    return 0;
}
