#include "session/moved_project.h"

#include "git/git_cmd.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* A rename keeps both of these, and a new directory that reuses the number has another time. */
static char *directory_identity(const char *project)
{
    struct statx st;

    if (statx(AT_FDCWD, project, 0, STATX_INO | STATX_BTIME, &st) < 0 ||
        !(st.stx_mask & STATX_BTIME))
        return NULL;
    return xasprintf("%" PRIu64 " %" PRId64 ".%09u", (uint64_t)st.stx_ino,
                     (int64_t)st.stx_btime.tv_sec, st.stx_btime.tv_nsec);
}

/*
 * git writes this file once, when it makes a repository, and a move to another disk keeps the time.
 * A whole second is more likely from an archive or an image, where many files have the same.
 */
static char *repository_identity(const char *project)
{
    AUTO_FREE char *path = path_join(project, ".git/description");
    struct stat st;

    if (stat(path, &st) < 0 || st.st_mtim.tv_nsec == 0)
        return NULL;
    return xasprintf("%jd.%09ld", (intmax_t)st.st_mtim.tv_sec, st.st_mtim.tv_nsec);
}

static bool is_same_identity(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static bool replace_identity(char **stored, char *found)
{
    AUTO_FREE char *old = *stored;

    *stored = found;
    return (old || found) && !is_same_identity(old, found);
}

bool session_note_identity(struct session *session)
{
    bool changed = replace_identity(&session->directory_id, directory_identity(session->project));

    changed |= replace_identity(&session->repository_id, repository_identity(session->project));
    return changed;
}

static bool project_is_gone(const struct session *session)
{
    return access(session->project, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

static bool is_same_directory(const struct session *session, const char *project)
{
    AUTO_FREE char *directory = directory_identity(project);

    return is_same_identity(directory, session->directory_id);
}

static bool is_same_repository(const struct session *session, const char *project)
{
    AUTO_FREE char *repository = repository_identity(project);
    AUTO_BUF struct buf unused = {0};

    /* Time stamps are coarse, so two repositories can have been made at the same one. */
    return is_same_identity(repository, session->repository_id) && session->first_head.id &&
           git_ask(project, NULL, WORDS("cat-file", "-e", session->first_head.id), NULL, &unused) ==
               0;
}

/* Not every file system has the time of birth that tells a directory. */
static bool is_in_place(const struct session *session)
{
    return session->directory_id ? is_same_directory(session, session->project)
                                 : !project_is_gone(session);
}

/* A copy has the same repository too, so that alone counts only if the old path is empty. */
static bool has_moved_to(const struct session *session, const char *project)
{
    if (is_in_place(session))
        return false;
    return is_same_directory(session, project) ||
           (project_is_gone(session) && is_same_repository(session, project));
}

bool session_take_moved_project(struct session *session, const char *project)
{
    if (!has_moved_to(session, project))
        return false;
    AUTO_FREE char *old = session->project;
    session->project = xstrdup(project);
    session->first_project = session->first_project ?: TAKE_PTR(old);
    session_note_identity(session);
    return true;
}

static bool store_move(struct session *session, const char *project)
{
    return session_lock(session) == 0 && manifest_read(session) == 0 &&
           session_take_moved_project(session, project) && session_save(session) == 0;
}

/* The main work tree may have moved along, and with it the git directory of a linked one. */
static void follow_git_dir(const struct session *session)
{
    AUTO_FREE char *dir = path_join(session->dir, EXTERNAL_GITDIR_SESSION);
    AUTO_SESSION struct session *external = session_open_quietly(dir);

    if (!external || is_in_place(external))
        return;
    AUTO_FREE char *git_dir =
        repository_ask_path(session->project, WORDS("rev-parse", "--git-common-dir"));
    if (git_dir)
        store_move(external, git_dir);
}

static void follow(const char *session_dir, const char *dir)
{
    AUTO_SESSION struct session *session = session_open_quietly(session_dir);
    AUTO_FREE char *project = xstrdup(dir);

    if (!session)
        return;
    for (bool has_left = !is_in_place(session); has_left && *project; path_pop(project)) {
        if (!has_moved_to(session, project))
            continue;
        if (store_move(session, project))
            log_error("session %s follows its project to %s", session->name, project);
        break;
    }
    if (path_is_within(dir, session->project))
        follow_git_dir(session);
}

void sessions_follow_project(const struct session_choice *choice, const char *dir)
{
    AUTO_OWNED struct strvec dirs = {0};
    struct log_capture capture;
    char *named = NULL;

    log_capture_begin(&capture);
    if (!choice->name && !choice->dir)
        sessions_list(&dirs);
    else if (session_locate(choice, &named) == 0)
        vec_push(&dirs, named);
    free(log_capture_end(&capture));
    VEC_EACH (const char *, session_dir, &dirs)
        follow(session_dir, dir);
}
