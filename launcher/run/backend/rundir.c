#define FUSE_USE_VERSION 314

#include "run/backend/rundir.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/backend/internal.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/mountpoints.h"
#include "run/sandbox/proc_tree.h"

#include <fcntl.h>
#include <fuse.h>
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
    REMOVAL_TIMEOUT_MS = 10000, /* an engine takes its time to remove a container */
    RETRY_MS = 5,
};

/* The directory in `temporary` that holds this user's run directories, or NULL. */
static char *parent_in(const char *temporary)
{
    AUTO_FREE char *real = temporary && *temporary == '/' ? realpath(temporary, NULL) : NULL;
    AUTO_FREE char *name = xasprintf("gym-%u", geteuid());

    return real ? path_join(real, name) : NULL;
}

/* A run directory inside the project would be part of the view that it holds. */
char *rundir_locate(const struct sandbox_spec *spec)
{
    AUTO_FREE char *parent = parent_in(getenv("TMPDIR"));

    if (!parent || path_is_within(parent, spec->project)) {
        free(parent);
        parent = parent_in("/tmp") ?: xstrdup("/tmp/gym");
    }
    return xasprintf("%s/%0*" PRIx64, parent, HASH_DIGITS,
                     hash_string(spec->session_dir) >> (64 - 4 * HASH_DIGITS));
}

char *rundir_root_path(const struct sandbox_spec *spec, const char *path)
{
    AUTO_FREE char *dir = rundir_locate(spec);

    return xasprintf("%s/" RUNDIR_ROOT "%s", dir, path);
}

/* Anyone can take a name in /tmp first. */
static int open_parent(const char *dir)
{
    AUTO_CLOSE int fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat st;

    if (fd < 0)
        return fd;
    if (fstat(fd, &st) < 0 || st.st_uid != geteuid() || (st.st_mode & (S_IWGRP | S_IWOTH)))
        return -EPERM;
    return take_fd(&fd);
}

/* -ENOENT also if the last holder of the lock has removed the run directory. */
static int lock_rundir(int parent_fd, const char *name)
{
    AUTO_CLOSE int fd = open_beneath(parent_fd, name, O_RDONLY | O_DIRECTORY, 0);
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
    backends_stop_leftovers(rundir);
}

/* Deleting through a view that is still there would delete the session's work. */
static int empty_rundir(const struct rundir *rundir)
{
    if (!rundir_unmount(rundir))
        return -EBUSY;
    int r = backends_save_leftovers(rundir);
    if (r < 0)
        return r;
    return empty_dir(rundir->fd);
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

/* The run before may still be removing it, and another gym may take a new one for abandoned. */
static int make_and_lock(int parent_fd, const char *name)
{
    int fd = -EAGAIN;

    for (int waited = 0; (fd == -EAGAIN || fd == -ENOENT) && waited < TIMEOUT_MS;
         waited += RETRY_MS) {
        if (waited > 0)
            usleep(RETRY_MS * 1000);
        if (mkdirat(parent_fd, name, 0700) < 0 && errno != EEXIST)
            return negative_errno();
        fd = lock_rundir(parent_fd, name);
    }
    return fd;
}

/* No child inherits a lockf() lock, so it lasts just as long as gym. Its descriptor stays open. */
static int mark_owner(const struct rundir *rundir, const char *session_dir)
{
    int fd = open_beneath(rundir->fd, OWNER_LOCK, O_WRONLY | O_CREAT, 0600);

    if (fd < 0)
        return fd;
    if (lockf(fd, F_LOCK, 0) < 0)
        return negative_errno();
    return checked(symlinkat(session_dir, rundir->fd, SESSION_LINK));
}

static bool has_lost_owner(int parent_fd, const char *name)
{
    AUTO_FREE char *path = path_join(name, OWNER_LOCK);
    AUTO_CLOSE int fd = open_beneath(parent_fd, path, O_WRONLY, 0);

    return fd >= 0 && lockf(fd, F_TEST, 0) == 0;
}

static int create_in(const char *parent, struct rundir *rundir, const char *session_dir)
{
    int r = make_dirs(parent, 0700);

    if (r < 0)
        return r;
    AUTO_CLOSE int parent_fd = open_parent(parent);
    if (parent_fd < 0)
        return parent_fd;
    rundir->fd = make_and_lock(parent_fd, path_basename(rundir->dir));
    if (rundir->fd < 0)
        return rundir->fd;
    r = empty_rundir(rundir);
    if (r < 0)
        return r;
    return mark_owner(rundir, session_dir);
}

int rundir_create(const struct sandbox_spec *spec, struct rundir *rundir)
{
    *rundir = (struct rundir){rundir_locate(spec), -1};
    AUTO_FREE char *parent = path_dirname(rundir->dir);

    if (path_is_within(parent, spec->project))
        return fail(-EINVAL, "%s lies in the project; set TMPDIR to a folder outside it", parent);
    int r = create_in(parent, rundir, spec->session_dir);
    if (r < 0)
        return fail_errno(r, "cannot make a private folder in %s (TMPDIR chooses another place)",
                          parent);
    return 0;
}

int rundir_make_entry(const struct rundir *rundir, const char *top, const struct mount *mount)
{
    AUTO_FREE char *path = xasprintf("%s%s", top, mount->target);
    AUTO_CLOSE int fd = (is_text(mount) ? open_made_parent : open_made_dir)(rundir->dir, path);

    if (fd < 0)
        return fd;
    if (!is_text(mount))
        return 0;
    int r = replace_file(fd, path_basename(path), mount->source, strlen(mount->source), false);
    return r == 0 && is_script(mount) ? checked(fchmodat(fd, path_basename(path), 0700, 0)) : r;
}

int rundir_mount_view(const struct sandbox *sandbox, size_t number, const char *path,
                      bool allow_other, int channel)
{
    const struct sandbox_spec *spec = &sandbox->spec;
    bool read_only = spec->read_only && is_view(spec->mounts.items[number]);
    AUTO_FREE char *options = view_mount_options(spec->session_dir, read_only, allow_other);
    AUTO_CLOSE int device = open_fuse_device();

    if (device < 0)
        return device;
    AUTO_CLOSE int fuse_fd = fuse_open_channel(path, options);
    if (fuse_fd < 0)
        return fail(-EPERM,
                    "cannot mount the view on %s. The mode %s needs a set-uid fusermount3 "
                    "(package fuse3), and in a container CAP_SYS_ADMIN; `gym doctor` checks this "
                    "machine. TMPDIR chooses the place.%s",
                    path, sandbox->backend->name, fusermount_confinement());
    return channel_send_mounted(channel, number, fuse_fd);
}

static void remove_if_abandoned(const char *parent, int parent_fd, const char *name)
{
    AUTO_FREE char *link = path_join(name, SESSION_LINK);
    AUTO_FREE char *session_dir = NULL;
    int waited = 0;
    int fd;

    read_link(parent_fd, link, &session_dir);
    while ((fd = lock_rundir(parent_fd, name)) == -EAGAIN && waited < REMOVAL_TIMEOUT_MS &&
           has_lost_owner(parent_fd, name)) {
        usleep(RETRY_MS * 1000);
        waited += RETRY_MS;
    }
    if (fd >= 0) {
        struct rundir rundir = {path_join(parent, name), fd};
        rundir_end_processes(&rundir);
        rundir_remove(&rundir);
    }
    if (session_dir && (fd >= 0 || waited > 0))
        gymfs_await_unlock(session_dir);
}

void rundirs_remove_abandoned(const char *temporary)
{
    AUTO_FREE char *parent = parent_in(temporary);
    AUTO_CLOSE int parent_fd = parent ? open_parent(parent) : -1;
    AUTO_OWNED struct strvec names = {0};

    if (parent_fd < 0 || list_dir(parent_fd, "", &names) < 0)
        return;
    VEC_EACH (const char *, name, &names) {
        if (strlen(name) == HASH_DIGITS && !name[strspn(name, "0123456789abcdef")])
            remove_if_abandoned(parent, parent_fd, name);
    }
}
