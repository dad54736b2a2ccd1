#include "cmd/mounted_views.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"

#include <string.h>
#include <sys/vfs.h>

char *mounted_session(const char *mountpoint)
{
    AUTO_HOST_MOUNTS struct host_mount_vec mounts = {0};

    host_mounts_read(&mounts);
    const struct host_mount *top = host_mount_of(&mounts, mountpoint);
    bool is_view = top && strcmp(top->point, mountpoint) == 0 && host_mount_is_view(top);
    return is_view ? xstrdup(top->source) : NULL;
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

int unmount_view(const char *mountpoint, bool is_dead)
{
    AUTO_FREE char *fusermount = program_find("fusermount3");
    int r = host_mount_remove(mountpoint, is_dead);

    if (r == -ENOENT && !fusermount)
        return fail(r, "cannot unmount %s without fusermount3 (package fuse3)", mountpoint);
    if (r == -EBUSY)
        return fail(r, "%s is busy; leave it and close its files first", mountpoint);
    return r < 0 ? fail_errno(r, "cannot unmount %s", mountpoint) : 0;
}
