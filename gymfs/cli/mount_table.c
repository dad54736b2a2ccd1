#include "cli/mount_table.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <sys/wait.h>

/* The kernel writes any byte that could confuse a reader as \ooo. getmntent() knows only some. */
static char *next_field(char **line)
{
    char *field = strsep(line, " ");
    char *to = field;

    for (const char *from = field; from && *from; from++) {
        bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(is_escape ? (from[1] & 7) << 6 | (from[2] & 7) << 3 | (from[3] & 7) : *from);
        from += is_escape ? 3 : 0;
    }
    if (to)
        *to = '\0';
    return field;
}

char *mounted_session(const char *mountpoint)
{
    AUTO_CLOSE int fd = open("/proc/self/mounts", O_RDONLY | O_CLOEXEC);
    AUTO_BUF struct buf table = {0};
    const char *session_dir = NULL;

    read_all(fd, SIZE_MAX, &table);
    for (char *rest = table.data; rest;) {
        char *line = strsep(&rest, "\n");
        const char *source = next_field(&line);
        const char *target = next_field(&line);
        const char *type = next_field(&line);
        if (type && strcmp(target, mountpoint) == 0) /* the last one is on top */
            session_dir = strcmp(type, "fuse.gymfs") == 0 ? source : NULL;
    }
    return session_dir ? xstrdup(session_dir) : NULL;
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

bool view_is_dead(const char *mountpoint)
{
    struct statfs fs;

    return statfs(mountpoint, &fs) < 0 && (errno == ENOTCONN || errno == ECONNABORTED);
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
