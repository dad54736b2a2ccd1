#include "review/changes/outside_writes.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "overlay/update/update.h"
#include "session/session_dir.h"

#include <fcntl.h>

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

/* Lists the kept directory whose own session is in `owner`. */
static void list_one(const struct session *session, const char *owner, bool with_dots,
                     struct kept_file_vec *files)
{
    bool is_home = starts_with(path_basename(owner), KEPT_HOME);
    AUTO_FREE char *upper = path_join(owner, "upper");
    AUTO_FREE char *shown_at =
        is_home ? user_home() ?: xstrdup("~") : path_dirname(session->project);
    AUTO_CLOSE int fd = checked(open(upper, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_OWNED struct strvec found = {0};

    if (fd == -ENOENT)
        return;
    vec_push(&dirs, xstrdup(""));
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_OWNED struct strvec names = {0};
        if (list_dir(fd, dir, &names) < 0)
            vec_push(&found, xstrdup(dir));
        strvec_sort(&names);
        VEC_EACH (const char *, name, &names) {
            AUTO_FREE char *path = path_join(dir, name);
            AUTO_FREE char *shown = path_join(shown_at, path);
            if (is_home && !with_dots && is_in_dot_dir(shown, shown_at))
                continue;
            /* The directories above the project are gym's, so what is in them is listed instead. */
            if (path_is_within(session->project, shown) && is_dir(fd, path))
                vec_push(&dirs, TAKE_PTR(path));
            else if (holds_a_file(fd, path))
                vec_push(&found, TAKE_PTR(path));
        }
    }
    VEC_EACH (const char *, path, &found)
        vec_push(files, NEW(struct kept_file, path_join(shown_at, path), path_join(upper, path),
                            xstrdup(owner), xstrdup(path), is_dir(fd, path)));
}

static void list_all(const struct session *session, bool with_dots, struct kept_file_vec *files)
{
    AUTO_OWNED struct strvec owners = {0};

    kept_list(session, &owners);
    VEC_EACH (const char *, owner, &owners)
        list_one(session, owner, with_dots, files);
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
    return has_any(session, true);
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
