#include "run/sandbox/kept_overlay.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/backend/directory/fake_root.h"
#include "run/sandbox/join_group.h"
#include "run/sandbox/mirror_tree.h"
#include "session/kept_dirs.h"
#include <fcntl.h>
#include <inttypes.h>

enum {
    QUIET_WAIT_MS = 1000,
    LONGEST_NAME = 64,
};

bool kept_overlay_is_wanted(const struct sandbox_spec *spec, const struct mount *mount)
{
    static const char *const temporary[] = {"/tmp", "/var/tmp"};

    return mount->kind == MOUNT_OVERLAY && spec->join_group && !IS_ONE_OF(mount->target, temporary);
}

static char *locate(const struct sandbox_spec *spec, const struct mount *mount)
{
    return xasprintf("%s/" KEPT_DIR "/" KEPT_OVERLAYS "/%.*s-%016" PRIx64,
                     spec->join_group->session->dir, LONGEST_NAME, path_basename(mount->target),
                     hash_string(mount->target));
}

/* Commands that have joined take turns. */
static int open_saved(const char *dir)
{
    int fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    if (fd >= 0)
        lock_await(fd, QUIET_WAIT_MS, "to save its files");
    return fd;
}

/* A file there would stop the mount, and a symlink would lead it elsewhere. */
static void spare_obstacle(int saved, const char *path, struct strvec *spared)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *way = xstrndup(path, (size_t)(end - path));
        AUTO_CLOSE int fd = open_beneath(saved, way, O_PATH | O_DIRECTORY, 0);
        if (fd == -ENOTDIR || fd == -ELOOP)
            vec_push(spared, TAKE_PTR(way));
        if (fd < 0)
            return;
    }
}

/* What gym puts in the overlay, which may be copies of the user's files, and what may hold keys. */
static void list_spared(const struct sandbox_spec *spec, const struct mount *mount, int saved,
                        struct strvec *spared)
{
    VEC_EACH (const struct mount *, inner, &spec->mounts) {
        const char *rest = path_beneath(inner->target, mount->target);
        if (!rest || !*rest)
            continue;
        spare_obstacle(saved, rest, spared);
        /* In directory mode, the outer overlay stands in for an inner one. */
        if (inner->kind != MOUNT_OVERLAY)
            vec_push(spared, xstrdup(rest));
    }
    VEC_EACH (const char *, path, &spec->unkept) {
        if (path_is_within(path, mount->source))
            vec_push(spared, xstrdup(path_relative(path, mount->source)));
    }
    if (spec->mode == MODE_DIRECTORY)
        fake_root_list_links(mount, spared);
    strvec_sort_unique(spared);
}

int kept_overlay_fill(const struct sandbox_spec *spec, const struct mount *mount, int upper)
{
    AUTO_FREE char *dir = locate(spec, mount);
    AUTO_CLOSE int saved = open_saved(dir);
    AUTO_OWNED struct strvec spared = {0};

    if (saved == -ENOENT)
        return 0;
    list_spared(spec, mount, saved, &spared);
    int r = saved < 0 ? saved : mirror_tree(saved, upper, &spared);
    if (r < 0)
        return fail_errno(r, "cannot bring the session's files in %s to %s%s", dir, mount->target,
                          r == -ENOSPC ? " (tmp_size sets the room for them)" : "");
    return r;
}

static int save(const struct sandbox_spec *spec, const struct mount *mount, int upper,
                const char *dir)
{
    AUTO_OWNED struct strvec names = {0};
    AUTO_OWNED struct strvec spared = {0};
    int r = checked(chmod(fd_path(upper).text, 0700));

    if (r == 0)
        r = list_dir(upper, "", &names);
    if (r == 0 && names.count > 0)
        r = make_dirs(dir, 0700);
    if (r < 0)
        return r;
    AUTO_CLOSE int saved = open_saved(dir);
    if (saved < 0)
        return saved == -ENOENT ? 0 : saved;
    list_spared(spec, mount, saved, &spared);
    /* What this layer lacks may be another command's. */
    return spec->join_group->was_shared ? mirror_newer(upper, saved, &spared)
                                        : mirror_tree(upper, saved, &spared);
}

int kept_overlay_save(const struct sandbox_spec *spec, const struct mount *mount, int upper)
{
    AUTO_FREE char *dir = locate(spec, mount);
    int r = save(spec, mount, upper, dir);

    return r < 0 ? fail_errno(r, "cannot save what was written to %s in %s", mount->target, dir)
                 : 0;
}
