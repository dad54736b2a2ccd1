#include "session/session.h"

#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "session/journal_file.h"
#include "session/moved_project.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

void session_release(struct session **session)
{
    struct session *released = TAKE_PTR(*session);

    if (!released)
        return;
    free(released->name);
    free(released->dir);
    manifest_free_texts(released);
    for (size_t list = 0; list < PATTERN_LISTS; list++)
        vec_free_items(&released->patterns[list]);
    close_fd(&released->dir_fd);
    close_fd(&released->lock_fd);
    free(released);
}

int session_damaged(const struct session *session, const char *cause)
{
    AUTO_FREE char *flag = session_flag(session);

    return fail(-EUCLEAN,
                "session %s is damaged: %s. It was left as it is; the files that it wrote are "
                "plain files in %s/upper. `gymfs fsck --repair %s` keeps them all, and makes it "
                "usable again.",
                session->name, cause, session->dir, flag);
}

static struct session *session_at(const char *dir, int dir_fd)
{
    return NEW(struct session, .name = session_name_of_dir(dir), .dir = xstrdup(dir),
               .dir_fd = dir_fd, .lock_fd = -1);
}

static int open_directory(const char *dir, struct session **session)
{
    AUTO_FREE char *name = session_name_of_dir(dir);
    int fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    if (fd == -ENOENT)
        return fail(fd, "there is no session %s in %s; `gym list --all` shows the sessions", name,
                    dir);
    if (fd < 0)
        return fail_errno(fd, "cannot open the session in %s", dir);
    *session = session_at(dir, fd);
    return 0;
}

int session_open(const char *dir, struct session **session)
{
    AUTO_SESSION struct session *opened = NULL;
    int r = open_directory(dir, &opened);

    if (r < 0)
        return r;
    r = manifest_read(opened);
    if (r < 0)
        return r;
    *session = TAKE_PTR(opened);
    return 0;
}

int gitdir_session_open(const struct session *session, struct session **external)
{
    AUTO_FREE char *dir = path_join(session->dir, EXTERNAL_GITDIR_SESSION);
    int r = checked(faccessat(session->dir_fd, EXTERNAL_GITDIR_SESSION "/" MANIFEST_NAME, F_OK, 0));

    if (r == -ENOENT)
        return 0;
    return r < 0 ? fail_errno(r, "cannot open the session in %s", dir)
                 : session_open(dir, external);
}

int session_lock(struct session *session)
{
    struct flock whole = {.l_type = F_WRLCK};
    struct stat st;

    if (session->lock_fd >= 0)
        return 0;
    AUTO_CLOSE int fd = open_beneath(session->dir_fd, LOCK_NAME, O_RDWR | O_CREAT, 0600);
    if (fd < 0)
        return fd;
    if (fcntl(fd, F_OFD_SETLK, &whole) < 0)
        return errno == EAGAIN || errno == EACCES ? -EBUSY : negative_errno();
    if (fstat(fd, &st) < 0)
        return negative_errno();
    /* The lock's last owner may have removed the session. */
    if (st.st_nlink == 0)
        return -ENOENT;
    session->lock_fd = take_fd(&fd);
    return 0;
}

bool session_dir_is_locked(int dir_fd)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, LOCK_NAME, O_RDONLY, 0);
    struct flock whole = {.l_type = F_WRLCK};

    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

bool session_is_running(const struct session *session)
{
    return session->lock_fd < 0 && session_dir_is_locked(session->dir_fd);
}

static int lock_or_log(struct session *session)
{
    int r = session_lock(session);

    if (r == -EBUSY)
        return fail(r, "session %s is already running; stop it first, or choose another with -n",
                    session->name);
    return r < 0 ? fail_errno(r, "cannot lock the session in %s", session->dir) : 0;
}

/* Whoever makes or removes a session has its lock, or has left nothing else in its directory. */
static bool is_being_made_or_removed(const struct session *session)
{
    struct stat st;

    if (faccessat(session->dir_fd, MANIFEST_NAME, F_OK, 0) == 0)
        return false;
    return session_is_running(session) || session_dir_is_unused(session->dir_fd) ||
           (fstat(session->dir_fd, &st) == 0 && st.st_nlink == 0);
}

int session_open_listed(const char *dir, struct session **session)
{
    int fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    if (fd < 0)
        return fd == -ENOENT ? -ESTALE : session_open(dir, session);
    AUTO_SESSION struct session *opened = session_at(dir, fd);
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    int r = is_being_made_or_removed(opened) ? -ESTALE : manifest_read(opened);
    if (r < 0)
        return r;
    *session = TAKE_PTR(opened);
    return 0;
}

struct session *session_open_quietly(const char *dir)
{
    struct session *session = NULL;
    struct log_capture capture;

    log_capture_begin(&capture);
    session_open_listed(dir, &session);
    free(log_capture_end(&capture));
    return session;
}

static int create(struct session *session, const char *project, const struct settings *settings)
{
    int r = lock_or_log(session);

    if (r < 0)
        return r;
    if (!session_dir_is_unused(session->dir_fd))
        return fail(-EBUSY, "session %s was just started by someone else; choose another with -n",
                    session->name);
    session->is_new = true;
    session->project = xstrdup(project);
    clock_gettime(CLOCK_REALTIME, &session->created);
    head_of_project(project, &session->first_head);
    session_note_identity(session);
    manifest_take_settings(session, settings);
    r = session_dir_populate(session);
    if (r < 0) {
        empty_dir(session->dir_fd);
        rmdir(session->dir);
        return fail_errno(r, "cannot create a session in %s", session->dir);
    }
    return 0;
}

static int resume(struct session *session, const char *project, const struct settings *settings)
{
    int r = manifest_read(session);

    if (r < 0)
        return r;
    if (strcmp(session->project, project) != 0 && !session_take_moved_project(session, project))
        return fail(-EEXIST, "session %s belongs to the project %s; choose another with -n",
                    session->name, session->project);
    r = lock_or_log(session);
    if (r < 0)
        return r;
    /* The lock's last owner may have changed the manifest since. */
    r = manifest_read(session);
    if (r < 0)
        return r;
    bool changed = session_take_moved_project(session, project);
    changed |= session_note_identity(session);
    changed |= manifest_take_settings(session, settings);
    if (!changed)
        return 0;
    /* Nothing is written to a damaged session, new settings included. */
    r = journal_verify(session);
    if (r < 0)
        return r;
    r = session_save(session) ?: checked(fsync(session->dir_fd));
    return r < 0 ? fail_errno(r, "cannot store new settings in %s", session->dir) : 0;
}

/* A --hide that names what git tracks hides nothing. */
static void warn_of_tracked_hides(const char *project, const struct settings *settings)
{
    struct tracked_files *tracked = NULL;

    VEC_EACH (const struct setting *, setting, &settings->entries) {
        if (strcmp(setting->origin, "--hide") != 0)
            continue;
        tracked = tracked ?: tracked_new(project);
        const char *path = setting->value + (starts_with(setting->value, "./") ? 2 : 0);
        AUTO_FREE char *bare = xstrdup(path + (*path == '/'));
        if (ends_with(bare, "/"))
            bare[strlen(bare) - 1] = '\0';
        if (*bare && tracked_has(tracked, bare) && !tracked_is_new(tracked, bare))
            log_warning("--hide %s: what git tracks stays visible, as its history has it anyway",
                        setting->value);
    }
    if (tracked)
        tracked_free(tracked);
}

int session_start(const char *dir, const char *project, const struct settings *settings,
                  struct session **session)
{
    AUTO_SESSION struct session *started = NULL;

    if (path_is_within(dir, project) || path_is_within(project, dir))
        return fail(-EINVAL,
                    "the session directory %s and the project %s lie one inside the other, so the "
                    "view would hold itself; choose a place outside with --session-dir",
                    dir, project);
    int r = make_dirs(dir, 0700);
    if (r < 0)
        return fail_errno(r, "cannot create %s (--session-dir chooses another place)", dir);
    r = open_directory(dir, &started);
    if (r < 0)
        return r;
    r = session_dir_is_unused(started->dir_fd) ? create(started, project, settings)
                                               : resume(started, project, settings);
    if (r < 0)
        return r;
    warn_of_tracked_hides(project, settings);
    *session = TAKE_PTR(started);
    return 0;
}

int session_save(const struct session *session)
{
    return manifest_write(session, true);
}
