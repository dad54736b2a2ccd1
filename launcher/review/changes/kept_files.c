#include "review/changes/kept_files.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "overlay/update/update.h"
#include "session/session_dir.h"

#include <fcntl.h>

/* One kept directory. */
struct kept_dir_scan {
    const char *project;
    const char *session_dir;
    char *upper;
    char *shown_at; /* where the command saw it */
    int fd;         /* of `upper` */
    bool leaves_out_dots;
};

static bool is_dir(int dir_fd, const char *path)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, path, O_PATH | O_DIRECTORY, 0);

    return fd >= 0;
}

static bool holds_a_file(int dir_fd, const char *top)
{
    AUTO_OWNED struct strvec pending = {0};

    vec_push(&pending, xstrdup(top));
    while (pending.count > 0) {
        AUTO_FREE char *path = vec_pop(&pending);
        AUTO_OWNED struct strvec names = {0};
        int r = list_dir(dir_fd, path, &names);
        if (r < 0 && r != -ENOENT)
            return true;
        VEC_EACH (const char *, name, &names)
            vec_push(&pending, path_join(path, name));
    }
    return false;
}

static void add_file(const struct kept_dir_scan *scan, const char *path,
                     struct kept_file_vec *files)
{
    vec_push(files,
             NEW(struct kept_file, path_join(scan->shown_at, path), path_join(scan->upper, path),
                 xstrdup(scan->session_dir), xstrdup(path), is_dir(scan->fd, path)));
}

/* The directories above the project are gym's, so what is in them is listed instead. */
static void list_one(const struct kept_dir_scan *scan, struct kept_file_vec *files)
{
    AUTO_OWNED struct strvec dirs = {0};

    vec_push(&dirs, xstrdup(""));
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_OWNED struct strvec names = {0};
        if (list_dir(scan->fd, dir, &names) < 0)
            add_file(scan, dir, files);
        strvec_sort(&names);
        VEC_EACH (const char *, name, &names) {
            AUTO_FREE char *path = path_join(dir, name);
            AUTO_FREE char *shown = path_join(scan->shown_at, path);
            if (scan->leaves_out_dots && is_in_dot_dir(shown, scan->shown_at))
                continue;
            if (path_is_within(scan->project, shown) && is_dir(scan->fd, path))
                vec_push(&dirs, TAKE_PTR(path));
            else if (holds_a_file(scan->fd, path))
                add_file(scan, path, files);
        }
    }
}

static void list_all(const struct session *session, bool with_dots, struct kept_file_vec *files)
{
    AUTO_OWNED struct strvec dirs = {0};

    kept_list(session, &dirs);
    VEC_EACH (const char *, dir, &dirs) {
        bool is_home = starts_with(path_basename(dir), KEPT_HOME);
        AUTO_FREE char *upper = path_join(dir, "upper");
        AUTO_FREE char *shown_at =
            is_home ? user_home() ?: xstrdup("~") : path_dirname(session->project);
        AUTO_CLOSE int fd = checked(open(upper, O_PATH | O_DIRECTORY | O_CLOEXEC));
        if (fd != -ENOENT)
            list_one(&(struct kept_dir_scan){session->project, dir, upper, shown_at, fd,
                                             is_home && !with_dots},
                     files);
    }
}

void kept_files_list(const struct session *session, struct kept_file_vec *files)
{
    list_all(session, false, files);
}

void kept_files_clear(struct kept_file_vec *files)
{
    VEC_EACH (struct kept_file *, file, files) {
        free(file->path);
        free(file->stored);
        free(file->owner);
        free(file->name);
    }
    vec_free_items(files);
}

static bool has_any(const struct session *session, bool with_dots)
{
    AUTO_KEPT_FILES struct kept_file_vec files = {0};

    list_all(session, with_dots, &files);
    return files.count > 0;
}

bool kept_files_have_work(const struct session *session)
{
    return has_any(session, false);
}

bool kept_files_exist(const struct session *session)
{
    return has_any(session, true) || holds_a_file(session->dir_fd, KEPT_DIR "/" KEPT_OVERLAYS);
}

int kept_files_discard(const struct session *session)
{
    AUTO_KEPT_FILES struct kept_file_vec files = {0};

    kept_files_list(session, &files);
    VEC_EACH (const struct kept_file *, file, &files) {
        AUTO_SESSION struct session *owner = NULL;
        int r = session_open(file->owner, &owner);
        if (r < 0)
            return r;
        r = session_update(owner, UPDATE_DISCARD, &(struct update_step){.path = file->name}, 1);
        if (r < 0)
            return r;
    }
    return 0;
}
