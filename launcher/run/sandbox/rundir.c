#include "run/sandbox/rundir.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/backend/container/engine.h"
#include "run/backend/directory/kept_rundir.h"
#include "run/sandbox/proc_tree.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define SESSION_LINK "session"
#define OWNER_LOCK "owner"

enum {
    HASH_DIGITS = 12,
    TIMEOUT_MS = 3000,
    CLEARING_MS = 10000, /* an engine takes its time to remove a container */
    RETRY_MS = 5,
};

static char *stages_in(const char *temporary)
{
    AUTO_FREE char *real = temporary && *temporary == '/' ? realpath(temporary, NULL) : NULL;
    AUTO_FREE char *name = xasprintf("gym-%u", geteuid());

    return real ? path_join(real, name) : NULL;
}

/* A run directory inside the project would be part of the view that it holds. */
char *rundir_locate(const struct session *session)
{
    AUTO_FREE char *stages = stages_in(getenv("TMPDIR"));

    if (!stages || path_is_within(stages, session->project)) {
        free(stages);
        stages = stages_in("/tmp") ?: xstrdup("/tmp/gym");
    }
    return xasprintf("%s/%0*" PRIx64, stages, HASH_DIGITS,
                     hash_string(session->dir) >> (64 - 4 * HASH_DIGITS));
}

/* Anyone can take a name in /tmp first. */
static int open_stages(const char *dir)
{
    AUTO_CLOSE int fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat st;

    if (fd < 0)
        return fd;
    if (fstat(fd, &st) < 0 || st.st_uid != geteuid() || (st.st_mode & (S_IWGRP | S_IWOTH)))
        return -EPERM;
    return take_fd(&fd);
}

/* -ENOENT also if its last holder has removed it. */
static int lock_rundir(int stages_fd, const char *name)
{
    AUTO_CLOSE int fd = open_beneath(stages_fd, name, O_RDONLY | O_DIRECTORY, 0);
    struct stat st;

    if (fd < 0)
        return fd;
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &st) < 0)
        return negative_errno();
    return st.st_nlink == 0 ? -ENOENT : take_fd(&fd);
}

/* Appends where things are mounted in `dir`, oldest first. */
static int list_mounts(const char *dir, struct strvec *points)
{
    AUTO_HOST_MOUNTS struct host_mount_vec mounts = {0};
    int r = host_mounts_read(&mounts);

    VEC_EACH (const struct host_mount *, mount, &mounts) {
        if (path_is_within(mount->point, dir))
            vec_push(points, xstrdup(mount->point));
    }
    return r;
}

bool rundir_unmount(const struct rundir *rundir)
{
    AUTO_OWNED struct strvec points = {0};
    AUTO_OWNED struct strvec left = {0};

    if (rundir->fd < 0 || list_mounts(rundir->dir, &points) < 0)
        return false;
    for (size_t i = points.count; i-- > 0;)
        host_mount_remove(points.items[i], true);
    return list_mounts(rundir->dir, &left) == 0 && left.count == 0;
}

void rundir_end_processes(const struct rundir *rundir)
{
    AUTO_FREE char *mark = xasprintf(RUNDIR_VARIABLE "=%s", rundir->dir);

    proc_tree_kill_marked(mark);
    engine_remove_saved(rundir->fd);
}

/* Deleting through a view that is still there would delete the session's work. */
static int empty_rundir(const struct rundir *rundir)
{
    int r = rundir_unmount(rundir) ? kept_rundir_save(rundir) : -EBUSY;

    return r < 0 ? r : empty_dir(rundir->fd);
}

bool rundir_remove(struct rundir *rundir)
{
    int r = rundir->fd < 0 ? 0 : empty_rundir(rundir);

    if (r < 0)
        log_warning("cannot save and remove %s (%s); the next run tries again", rundir->dir,
                    strerror(-r));
    else if (rundir->fd >= 0)
        rmdir(rundir->dir);
    close_fd(&rundir->fd);
    free(TAKE_PTR(rundir->dir));
    return r == 0;
}

/* The run before may still be clearing up, and a sweep may take a new run directory for an old one.
 */
static int take_rundir(int stages_fd, const char *name)
{
    int fd = -EAGAIN;

    for (int waited = 0; (fd == -EAGAIN || fd == -ENOENT) && waited < TIMEOUT_MS;
         waited += RETRY_MS) {
        if (waited > 0)
            usleep(RETRY_MS * 1000);
        if (mkdirat(stages_fd, name, 0700) < 0 && errno != EEXIST)
            return negative_errno();
        fd = lock_rundir(stages_fd, name);
    }
    return fd;
}

/* No child inherits a lock of this kind, so it lasts as long as gym. The descriptor stays open. */
static int sign_rundir(const struct rundir *rundir, const struct session *session)
{
    int fd = open_beneath(rundir->fd, OWNER_LOCK, O_WRONLY | O_CREAT, 0600);

    if (fd < 0)
        return fd;
    if (lockf(fd, F_LOCK, 0) < 0)
        return negative_errno();
    return checked(symlinkat(session->dir, rundir->fd, SESSION_LINK));
}

static bool has_lost_owner(int stages_fd, const char *name)
{
    AUTO_FREE char *path = path_join(name, OWNER_LOCK);
    AUTO_CLOSE int fd = open_beneath(stages_fd, path, O_WRONLY, 0);

    return fd >= 0 && lockf(fd, F_TEST, 0) == 0;
}

int rundir_create(const struct session *session, struct rundir *rundir)
{
    *rundir = (struct rundir){rundir_locate(session), -1};
    AUTO_FREE char *stages = path_dirname(rundir->dir);

    if (path_is_within(stages, session->project))
        return fail(-EINVAL, "%s lies in the project; set TMPDIR to a folder outside it", stages);
    int r = make_dirs(stages, 0700);
    AUTO_CLOSE int stages_fd = r < 0 ? r : open_stages(stages);
    rundir->fd = stages_fd < 0 ? stages_fd : take_rundir(stages_fd, path_basename(rundir->dir));
    r = rundir->fd < 0 ? rundir->fd : empty_rundir(rundir);
    if (r == 0)
        r = sign_rundir(rundir, session);
    if (r < 0)
        return fail_errno(r, "cannot make a private folder in %s (TMPDIR chooses another place)",
                          stages);
    return 0;
}

/* A daemon frees its session a moment after its view is gone. */
static void await_daemon(const char *session_dir)
{
    AUTO_CLOSE int fd = open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

    for (int waited = 0; waited < TIMEOUT_MS && session_dir_is_locked(fd); waited += RETRY_MS)
        usleep(RETRY_MS * 1000);
}

static void clear_if_abandoned(const char *stages, int stages_fd, const char *name)
{
    AUTO_FREE char *link = path_join(name, SESSION_LINK);
    AUTO_FREE char *session_dir = NULL;
    int waited = 0;
    int fd;

    read_link(stages_fd, link, &session_dir);
    while ((fd = lock_rundir(stages_fd, name)) == -EAGAIN && waited < CLEARING_MS &&
           has_lost_owner(stages_fd, name)) {
        usleep(RETRY_MS * 1000);
        waited += RETRY_MS;
    }
    if (fd >= 0) {
        struct rundir rundir = {path_join(stages, name), fd};
        rundir_end_processes(&rundir);
        rundir_remove(&rundir);
    }
    if (session_dir && (fd >= 0 || waited > 0))
        await_daemon(session_dir);
}

static void sweep_in(const char *temporary)
{
    AUTO_FREE char *stages = stages_in(temporary);
    AUTO_CLOSE int stages_fd = stages ? open_stages(stages) : -1;
    AUTO_OWNED struct strvec names = {0};

    if (stages_fd < 0 || list_dir(stages_fd, "", &names) < 0)
        return;
    VEC_EACH (const char *, name, &names) {
        if (strlen(name) == HASH_DIGITS && !name[strspn(name, "0123456789abcdef")])
            clear_if_abandoned(stages, stages_fd, name);
    }
}

void rundir_sweep(void)
{
    sweep_in(getenv("TMPDIR"));
    sweep_in("/tmp");
}
