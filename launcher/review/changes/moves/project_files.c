#include "review/changes/moves/project_files.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "review/changes/content.h"

#include <fcntl.h>
#include <string.h>

bool project_files_ignore(struct project_files *files, const char *path, bool is_dir)
{
    if (!files->has_rules) {
        repository_discover(files->review->session->project, &files->repository);
        ignore_start(&files->ignore, side_read_project, files->review->changeset,
                     &files->repository);
        files->has_rules = true;
    }
    return ignore_match(&files->ignore, path, is_dir) > 0;
}

static bool is_recent(const struct project_files *files, const struct stat *st)
{
    return is_later(st->st_ctim, files->review->session->created);
}

/* Appends a directory's files to `found`, and its subdirectories to `dirs`. */
static void read_dir(struct project_files *files, const struct project_file *dir,
                     struct project_file_vec *dirs, struct project_file_vec *found)
{
    AUTO_CLOSE int fd =
        open_beneath(files->review->changeset->project_fd, dir->path, O_PATH | O_DIRECTORY, 0);
    AUTO_OWNED struct strvec names = {0};

    if (fd < 0 || list_dir(fd, "", &names) < 0)
        return;
    bool is_nested = dir->is_in_nested_repository || (*dir->path && strvec_lists(&names, ".git"));
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir->path, name);
        struct stat st;
        if (after_store(name) || checked(fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW)) < 0 ||
            !(S_ISDIR(st.st_mode) || S_ISREG(st.st_mode) || S_ISLNK(st.st_mode)) ||
            project_files_ignore(files, path, S_ISDIR(st.st_mode)))
            continue;
        vec_push(S_ISDIR(st.st_mode) ? dirs : found,
                 NEW(struct project_file, TAKE_PTR(path), stat_data_of(&st), is_recent(files, &st),
                     dir->is_recent ? strlen(dir->path) : dir->recent_dir, is_nested));
    }
}

static void free_all(struct project_file_vec *list)
{
    VEC_EACH (struct project_file *, file, list)
        free(file->path);
    vec_free_items(list);
}

/* Stops after the directory in which it has found `enough`. */
static void list_beneath(struct project_files *files, const char *top, size_t enough,
                         struct project_file_vec *found)
{
    AUTO(free_all) struct project_file_vec dirs = {0};

    vec_push(&dirs, NEW(struct project_file, .path = xstrdup(top)));
    while (dirs.count > 0 && found->count < enough) {
        AUTO_FREE struct project_file *dir = vec_pop(&dirs);
        read_dir(files, dir, &dirs, found);
        free(dir->path);
    }
}

bool project_files_lack_dir(struct project_files *files, const char *dir)
{
    AUTO(free_all) struct project_file_vec found = {0};
    struct stat st;

    if (!*dir || project_stat(files->review->changeset->project_fd, dir, &st) < 0)
        return false;
    if (!S_ISDIR(st.st_mode) || !is_recent(files, &st))
        return !st.st_mode;
    list_beneath(files, dir, 1, &found);
    return found.count == 0;
}

void project_files_list(struct project_files *files)
{
    list_beneath(files, "", SIZE_MAX, &files->all);
    vec_sort_by(&files->all, path);
}

void project_files_clear(struct project_files *files)
{
    free_all(&files->all);
    if (files->has_rules)
        ignore_clear(&files->ignore);
    repository_clear(&files->repository);
}
