#include "cli/mount_table.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/path.h"
#include "layer/session.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <spawn.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>

char *mounted_session(const char *mountpoint)
{
    /* Each byte of the two paths may be written as an escape of four. */
    char line[2 * 4 * PATH_MAX + 1024];
    FILE *table = setmntent("/proc/self/mounts", "re");
    struct mntent mount;
    char *session_dir = NULL;

    /* The last one is on top. */
    while (table && getmntent_r(table, &mount, line, sizeof line)) {
        if (strcmp(mount.mnt_dir, mountpoint) != 0)
            continue;
        free(session_dir);
        session_dir = strcmp(mount.mnt_type, "fuse.gymfs") == 0 ? xstrdup(mount.mnt_fsname) : NULL;
    }
    if (table)
        endmntent(table);
    return session_dir;
}

int find_view(const char *typed, char **mountpoint, char **session_dir)
{
    int r = path_resolve(typed, mountpoint);

    if (r < 0)
        return fail_errno(r, "cannot reach '%s'", typed);
    *session_dir = mounted_session(*mountpoint);
    if (!*session_dir)
        return fail(-ENOENT, "no view is mounted on %s; `findmnt -t fuse.gymfs` lists the views",
                    *mountpoint);
    return 0;
}

bool view_is_dead(const char *session_dir)
{
    AUTO_CLOSE int fd = checked(open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC));

    if (fd < 0)
        return fd == -ENOENT;
    return !session_is_running(&(struct session){.dir_fd = fd, .lock_fd = -1});
}

/* It says why if it fails. */
static int run_fusermount(const char *mountpoint, bool is_dead)
{
    AUTO_STRINGS struct vec argv = {0};
    pid_t child;
    int status;

    vec_push(&argv, xstrdup("fusermount3"));
    vec_push(&argv, xstrdup(is_dead ? "-uz" : "-u"));
    vec_push(&argv, xstrdup(mountpoint));
    int r = -posix_spawnp(&child, "fusermount3", NULL, NULL, (char **)argv.items, environ);
    if (r < 0)
        return fail_errno(r, "cannot run fusermount3 (package fuse3)");
    if (waitpid(child, &status, 0) < 0 || status != 0)
        return fail(-EBUSY, "cannot unmount %s; if it is busy, leave it and close its files first",
                    mountpoint);
    return 0;
}

int unmount_view(const char *mountpoint, bool is_dead)
{
    int r = checked(umount2(mountpoint, UMOUNT_NOFOLLOW | (is_dead ? MNT_DETACH : 0)));

    if (r == -EPERM)
        return run_fusermount(mountpoint, is_dead);
    if (r == -EBUSY)
        return fail(r, "%s is busy; leave it and close its files first", mountpoint);
    return r < 0 ? fail_errno(r, "cannot unmount %s", mountpoint) : 0;
}
