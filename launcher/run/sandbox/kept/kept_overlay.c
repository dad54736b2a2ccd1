/*
 * Keeps what is written to the overlays of the host's directories, such as package caches. Each run
 * has an upper layer of its own, which is filled from the session at the start and saved to it at
 * the end. A layer that outlived the run could also delete and rename the host's files, and so move
 * a login from under the mount that hides it.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/sandbox/kept/kept.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <inttypes.h>

enum {
    QUIET_WAIT_MS = 1000,
    MAX_NAME_LENGTH = 64,
};

bool kept_overlay_is_wanted(const struct mount *mount)
{
    static const char *const temporary[] = {"/tmp", "/var/tmp"};

    return mount->kind == MOUNT_OVERLAY && !IS_ONE_OF(mount->target, temporary);
}

static char *locate(const struct sandbox_spec *spec, const struct mount *mount)
{
    return xasprintf("%s/" KEPT_DIR "/" KEPT_OVERLAYS "/%.*s-%016" PRIx64, spec->session_dir,
                     MAX_NAME_LENGTH, path_basename(mount->target), hash_string(mount->target));
}

/* Locks the directory, because commands that have joined may save at the same time. */
static int open_saved(const char *dir)
{
    int fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    if (fd >= 0)
        lock_await(fd, QUIET_WAIT_MS, "to save its files");
    return fd;
}

/* A saved file above the mount point `path` would stop the mount, and a symlink would divert it. */
static void exclude_obstacle(int saved, const char *path, struct strvec *excluded)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *prefix = xstrndup(path, (size_t)(end - path));
        AUTO_CLOSE int fd = open_beneath(saved, prefix, O_PATH | O_DIRECTORY, 0);
        if (fd == -ENOTDIR || fd == -ELOOP)
            vec_push(excluded, TAKE_PTR(prefix));
        if (fd < 0)
            return;
    }
}

/* Lists what is never saved: spec->unkept, and gym's mounts, which may copy the user's files. */
static void list_excluded(const struct sandbox_spec *spec, const struct mount *mount, int saved,
                          struct strvec *excluded)
{
    VEC_EACH (const struct mount *, inner, &spec->mounts) {
        const char *rest = path_beneath(inner->target, mount->target);
        if (!rest || !*rest)
            continue;
        exclude_obstacle(saved, rest, excluded);
        /* Where overlays cannot be nested, the outer one takes what is written to the inner. */
        if (inner->kind != MOUNT_OVERLAY)
            vec_push(excluded, xstrdup(rest));
    }
    VEC_EACH (const char *, path, &spec->unkept) {
        if (path_is_within(path, mount->source))
            vec_push(excluded, xstrdup(path_relative(path, mount->source)));
    }
    strvec_sort_unique(excluded);
}

int kept_overlay_fill(const struct sandbox_spec *spec, const struct mount *mount, int upper)
{
    AUTO_FREE char *dir = locate(spec, mount);
    AUTO_CLOSE int saved = open_saved(dir);
    AUTO_OWNED struct strvec excluded = {0};

    if (saved == -ENOENT)
        return 0;
    list_excluded(spec, mount, saved, &excluded);
    int r = saved < 0 ? saved : mirror_tree(saved, upper, &excluded, false);
    if (r < 0)
        return fail_errno(r, "cannot bring the session's files in %s to %s%s", dir, mount->target,
                          r == -ENOSPC ? " (tmp_size sets the room for them)" : "");
    return r;
}

static int save(const struct sandbox_spec *spec, const struct mount *mount, int upper,
                const char *dir, bool was_shared)
{
    AUTO_OWNED struct strvec names = {0};
    AUTO_OWNED struct strvec excluded = {0};

    if (chmod(fd_path(upper).text, 0700) < 0)
        return negative_errno();
    int r = list_dir(upper, "", &names);
    if (r < 0)
        return r;
    r = names.count > 0 ? make_dirs(dir, 0700) : 0;
    if (r < 0)
        return r;
    AUTO_CLOSE int saved = open_saved(dir);
    if (saved < 0)
        return saved == -ENOENT ? 0 : saved;
    list_excluded(spec, mount, saved, &excluded);
    return mirror_tree(upper, saved, &excluded, was_shared);
}

int kept_overlay_save(const struct sandbox_spec *spec, const struct mount *mount, int upper,
                      bool was_shared)
{
    AUTO_FREE char *dir = locate(spec, mount);
    int r = save(spec, mount, upper, dir, was_shared);

    return r < 0 ? fail_errno(r, "cannot save what was written to %s in %s", mount->target, dir)
                 : 0;
}
