#include "review/merge/step.h"

#include "lib/dir.h"
#include "lib/file.h"
#include "lib/io_error.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/merge/at_path.h"

#include <fcntl.h>
#include <string.h>

/* If the directory cannot be opened, the step's own calls find out why. */
struct step_site step_site_open(int project_fd, const struct step *step)
{
    struct step_site site = {project_fd, step->path, step->temp_path, -1};
    AUTO_FREE char *dir = path_dirname(step->path);
    AUTO_FREE char *temp_dir = step->temp_path ? path_dirname(step->temp_path) : NULL;

    if (!*dir || !temp_dir || step->in_new_parent || strcmp(dir, temp_dir) != 0)
        return site;
    int fd = open_beneath(project_fd, dir, O_PATH | O_DIRECTORY, 0);
    if (fd < 0)
        return site;
    return (struct step_site){fd, path_basename(step->path), path_basename(step->temp_path), fd};
}

void step_site_close(struct step_site *site)
{
    close_fd(&site->own_fd);
}

bool is_same_entry(const struct stat_data *entry, const struct stat *st)
{
    struct stat_data moved = *entry;

    if (S_ISDIR(entry->mode))
        return S_ISDIR(st->st_mode) && entry->ino == st->st_ino;
    moved.ctime = st->st_ctim;
    return stat_data_matches(&moved, st);
}

int refresh_stat_data(int project_fd, const char *path, struct stat_data *entry)
{
    struct stat st;
    int r = project_stat(project_fd, path, &st);

    if (r < 0)
        return r;
    if (!is_same_entry(entry, &st))
        return -ESTALE;
    *entry = stat_data_of(&st);
    return 0;
}

static int refresh_after(int dir_fd, const char *path, struct step *step)
{
    unsigned seq = io_error_seq();

    if (!step->moves_dir)
        refresh_stat_data(dir_fd, path, &step->after);
    return io_error_since(seq);
}

int step_refresh_after(int project_fd, struct step *step)
{
    return refresh_after(project_fd, step->path, step);
}

/* Changes the mode of the entry that `entry` describes, and of no other. */
static int set_mode(int project_fd, const char *path, mode_t mode, struct stat_data *entry)
{
    AUTO_CLOSE int fd = open_beneath(project_fd, path, O_PATH | O_NOFOLLOW, 0);
    struct stat st;

    if (fd < 0)
        return fd;
    if (fstat(fd, &st) < 0)
        return negative_errno();
    if (!is_same_entry(entry, &st))
        return -ESTALE;
    if (chmod(fd_path(fd).text, mode & ALLPERMS) < 0)
        return negative_errno();
    entry->mode = mode;
    if (fstat(fd, &st) < 0)
        return negative_errno();
    *entry = stat_data_of(&st);
    return 0;
}

int step_check(int project_fd, const struct step *step)
{
    const struct stat_data *reviewed = &step->before;
    struct stat st;
    int r = project_stat(project_fd, step->path, &st);

    if (r < 0 && r != -ENOTDIR)
        return r;
    bool same =
        S_ISDIR(reviewed->mode) ? is_same_entry(reviewed, &st) : stat_data_matches(reviewed, &st);
    return same ? 0 : -ESTALE;
}

/* No rename can depend on what it displaces, so that is checked once it is out of reach. */
static int check_displaced(const struct step_site *site, const struct step *step)
{
    AUTO_OWNED struct strvec names = {0};
    struct stat_data displaced = step->before;
    int r = refresh_stat_data(site->fd, site->temp_path, &displaced);

    if (r == 0 && S_ISDIR(displaced.mode) && !step->moves_dir)
        r = list_dir(site->fd, site->temp_path, &names);
    return names.count > 0 ? -ESTALE : r;
}

int step_check_displaced(int project_fd, const struct step *step)
{
    return check_displaced(&(struct step_site){project_fd, step->path, step->temp_path, -1}, step);
}

/* Takes a step that moves a directory, or with `is_back` takes it back. */
static int move_dir(const struct step_site *site, const struct step *step, bool is_back)
{
    bool to_new_name = step_installs(step) != is_back;
    const char *from = to_new_name ? site->temp_path : site->path;
    struct stat_data dir = step_installs(step) ? step->after : step->before;

    return refresh_stat_data(site->fd, from, &dir)
               ?: at_path_move(site->fd, from, to_new_name ? site->path : site->temp_path);
}

static int run_action(const struct step_site *site, struct step *step)
{
    if (step->moves_dir)
        return move_dir(site, step, false);
    switch (step->action) {
    case ACTION_MAKE_WRITABLE:
        step->after = step->before;
        return set_mode(site->fd, site->path, step->before.mode | S_IRWXU, &step->after);
    case ACTION_CHMOD:
        step->after = step->before;
        return set_mode(site->fd, site->path, step->mode, &step->after);
    case ACTION_REMOVE:
        return at_path_move(site->fd, site->path, site->temp_path);
    case ACTION_CREATE:
        return at_path_move(site->fd, site->temp_path, site->path);
    case ACTION_REPLACE:
        return at_path_swap(site->fd, site->temp_path, site->path);
    default:
        return -EINVAL;
    }
}

int step_take(const struct step_site *site, struct step *step)
{
    int r = step->in_new_parent ? 0 : run_action(site, step);

    /* A chmod may have worked although the stat after it has failed. */
    if (r == 0 || (!site->temp_path && step->after.mode != step->before.mode))
        step->taken = step->was_taken = true;
    if (r < 0)
        return r == -EEXIST ? -ESTALE : r;
    r = step_installs(step) && !step->in_new_parent ? refresh_after(site->fd, site->path, step) : 0;
    if (r < 0)
        return r;
    return step_displaces(step) ? check_displaced(site, step) : 0;
}

/*
 * A power cut can keep the removal of a directory, and lose that of a file in it. The file has then
 * come back with the directory, and the temporary name has only its saved link.
 */
static int put_back(int project_fd, const struct step *step)
{
    struct stat_data entry = step->before;
    int r = at_path_move(project_fd, step->temp_path, step->path);

    return r == -EEXIST && refresh_stat_data(project_fd, step->path, &entry) == 0 ? 0 : r;
}

static int reverse_action(int project_fd, struct step *step)
{
    if (step->moves_dir)
        return move_dir(&(struct step_site){project_fd, step->path, step->temp_path, -1}, step,
                        true);
    if (step->action == ACTION_MAKE_WRITABLE || step->action == ACTION_CHMOD)
        return set_mode(project_fd, step->path, step->before.mode, &step->after);
    if (step->action == ACTION_REMOVE)
        return put_back(project_fd, step);

    /* A merged entry stays once the user has edited it, or put something in it. */
    struct stat st;
    int r = project_stat(project_fd, step->path, &st);
    if (r < 0 || (!st.st_mode && step->action == ACTION_CREATE))
        return r;
    if (!is_same_entry(&step->after, &st))
        return -ESTALE;
    return step->action == ACTION_CREATE ? at_path_remove(project_fd, step->path)
                                         : at_path_swap(project_fd, step->temp_path, step->path);
}

int step_take_back(int project_fd, struct step *step)
{
    int r = reverse_action(project_fd, step);

    if (r == 0)
        step->taken = false;
    return r;
}

int step_remove_temp(int project_fd, struct step *step)
{
    if (!step->temp_path || step->moves_dir || step->temp_is_removed ||
        (step->taken && step->action == ACTION_CREATE))
        return 0;

    AUTO_CLOSE int fd =
        step->is_linked ? open_beneath(project_fd, step->temp_path, O_PATH | O_NOFOLLOW, 0) : -1;
    int r = step->is_linked && fd < 0 ? fd : at_path_remove(project_fd, step->temp_path);
    struct stat st;
    /* Removing one hard link moves the ctime of the others. */
    if (r == 0 && fd >= 0 && fstat(fd, &st) == 0 && st.st_nlink > 0 &&
        is_same_entry(&step->before, &st))
        step->other_link = stat_data_of(&st);
    return is_absence(r) ? 0 : r;
}

int step_final_chmod(int project_fd, struct step *step)
{
    if (!S_ISDIR(step->mode) || step->moves_dir)
        return 0;
    if (step->original.mode && step_installs(step)) {
        AUTO_AT_PATH struct at_path at = at_path_open(project_fd, step->path);
        const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, step->original.mtime};
        if (at.dir_fd < 0)
            return at.dir_fd;
        if (utimensat(at.dir_fd, at.name, times, AT_SYMLINK_NOFOLLOW) < 0)
            return negative_errno();
    }
    return set_mode(project_fd, step->path, step->mode, &step->after);
}
