/* Lays a spec's mounts out in the run directory. */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/backend/directory/directory.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/sandbox/mountpoints.h"
#include "run/spec/parts.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* Holds the entries that belong in a directory of the session, which gets symlinks to them. */
#define LINKED_DIR "lent"
/* Where HOME's view is mounted. */
#define HOME_DIR "home"

enum {
    MAX_COPY_SIZE = 1 << 20
};

static bool is_in_home_view(const struct mount *mount)
{
    return mount->kind == MOUNT_HOME || mount->kind == MOUNT_COPY || is_graft(mount);
}

bool fake_root_moves(const struct sandbox_spec *spec, const struct mount *mount)
{
    if (is_view(mount) || path_is_within(mount->target, spec->project))
        return is_view(mount);
    if (is_bind(mount))
        return path_is_within(mount->target, spec->home) &&
               strcmp(mount->source, mount->target) != 0;
    return is_text(mount) || (starts_empty(mount) && !is_in_home_view(mount));
}

static char *home_view_path(const struct sandbox_spec *spec, const struct mount *holder,
                            const char *path)
{
    AUTO_FREE char *dir = rundir_locate(spec);
    AUTO_FREE char *inside = is_graft(holder) ? spec_graft_path(spec, holder)
                             : holder->kind == MOUNT_COPY
                                 ? spec_point_path(spec, holder, spec_home_view(spec))
                                 : xstrdup("");
    AUTO_FREE char *top = xasprintf("%s/" HOME_DIR "%s%s", dir, *inside ? "/" : "", inside);

    return path_rebase(path, holder->target, top);
}

char *fake_root_path(const struct sandbox_spec *spec, const char *path)
{
    const struct mount *mount = spec_mount_holding(spec, path);

    if (mount && is_in_home_view(mount))
        return home_view_path(spec, mount, path);
    return mount && fake_root_moves(spec, mount) ? rundir_root_path(spec, path) : xstrdup(path);
}

void fake_root_link_points(struct sandbox_spec *spec)
{
    VEC_EACH (struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_SYMLINK)
            mount->link_to = fake_root_path(spec, mount->source);
        else if (spec_is_mounted(spec, mount))
            mount->link_to = is_graft(mount) ? fake_root_path(spec, mount->target)
                                             : rundir_root_path(spec, mount->target);
    }
}

static bool is_linked(const struct sandbox_spec *spec, const struct mount *mount)
{
    if (path_is_within(mount->target, spec->project))
        return false;
    const struct mount *outer = spec_mount_around(spec, mount);
    if (outer && is_in_home_view(outer))
        return is_bind(mount);
    return is_graft(mount) || ((is_bind(mount) || mount->kind == MOUNT_SYMLINK) &&
                               path_is_within(mount->target, spec->home));
}

bool fake_root_has(const struct sandbox_spec *spec, const struct mount *mount)
{
    return fake_root_moves(spec, mount) || is_linked(spec, mount);
}

/* The session's writable directory, such as an agent's state, that `mount` lies in; or NULL. */
static const struct mount *session_dir_around(const struct sandbox_spec *spec,
                                              const struct mount *mount)
{
    const struct mount *outer = spec_mount_around(spec, mount);

    if (!outer || outer->kind != MOUNT_BIND_RW || !is_linked(spec, outer))
        return NULL;
    return path_is_within(outer->source, spec->session_dir) ? outer : NULL;
}

static int explain(int error, const struct mount *mount)
{
    if (error == 0 || gymfs_has_failed(error))
        return error;
    return fail_errno(error, "cannot prepare %s for the command", mount->target);
}

/* Writes to a copy, unlike those through a symlink, leave the host's file alone. */
static bool copy_small_file(const char *source, int dir_fd, const char *name)
{
    AUTO_BUF struct buf text = {0};
    struct stat st;

    if (stat(source, &st) < 0 || !S_ISREG(st.st_mode) || st.st_mode & S_IXUSR)
        return false;
    return read_path(source, MAX_COPY_SIZE, &text) == 0 &&
           replace_file(dir_fd, name, text.data, text.length, false) == 0;
}

static int replace_with_link(const char *destination, int dir_fd, const char *name)
{
    if (unlinkat(dir_fd, name, 0) < 0)
        unlinkat(dir_fd, name, AT_REMOVEDIR);
    return checked(symlinkat(destination, dir_fd, name));
}

static int make_moved(const struct sandbox *sandbox, const struct rundir *rundir, size_t number,
                      int channel)
{
    const struct sandbox_spec *spec = &sandbox->spec;
    const struct mount *mount = spec->mounts.items[number];
    AUTO_FREE char *path = rundir_root_path(spec, mount->target);
    bool in_session = session_dir_around(spec, mount);
    int r = explain(rundir_make_entry(rundir, in_session ? LINKED_DIR : RUNDIR_ROOT, mount), mount);

    if (r < 0 || in_session || !is_view(mount))
        return r;
    return rundir_mount_view(sandbox, number, path, false, channel);
}

static int mount_home(const struct sandbox *sandbox, const struct rundir *rundir, size_t number,
                      int channel)
{
    AUTO_FREE char *path = path_join(rundir->dir, HOME_DIR);

    if (mkdir(path, 0700) < 0)
        return fail_errno(negative_errno(), "cannot write in %s", rundir->dir);
    return rundir_mount_view(sandbox, number, path, false, channel);
}

/*
 * Where inner mounts have made a directory already, the host's entries are linked beside them. That
 * nests no deeper than the spec does.
 */
// NOLINTNEXTLINE(misc-no-recursion)
static void link_beside(const char *source, int dir_fd, const char *name)
{
    AUTO_CLOSE int into = open_beneath(dir_fd, name, O_PATH | O_DIRECTORY, 0);
    AUTO_OWNED struct strvec names = {0};
    struct stat outer;
    struct stat inner;

    if (into < 0 || fstat(dir_fd, &outer) < 0 || fstat(into, &inner) < 0 ||
        inner.st_dev != outer.st_dev || list_path(source, &names) < 0)
        return;
    VEC_EACH (const char *, entry, &names) {
        AUTO_FREE char *path = path_join(source, entry);
        if (symlinkat(path, into, entry) < 0)
            link_beside(path, into, entry);
    }
}

static int make_link(const char *root, const struct mount *mount)
{
    const char *name = path_basename(mount->target);
    AUTO_CLOSE int dir_fd = open_made_parent(root, mount->target);

    if (dir_fd < 0)
        return dir_fd;
    if (!is_bind(mount))
        return symlinkat(mount->link_to, dir_fd, name) < 0 && errno != EEXIST ? negative_errno()
                                                                              : 0;
    if (mount->kind == MOUNT_BIND_RO && copy_small_file(mount->source, dir_fd, name))
        return 0;
    struct stat st;
    if (fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(st.st_mode))
        return replace_with_link(mount->source, dir_fd, name);
    link_beside(mount->source, dir_fd, name);
    return 0;
}

/* The entry itself lies in the run directory, so that a login never stays behind in the session. */
static int link_from_session(const struct rundir *rundir, const struct mount *outer,
                             const struct mount *mount)
{
    AUTO_FREE char *path = xasprintf("%s/" LINKED_DIR "%s", rundir->dir, mount->target);
    AUTO_CLOSE int dir_fd =
        open_made_parent(outer->source, path_relative(mount->target, outer->target));

    if (dir_fd < 0)
        return dir_fd;
    return replace_with_link(is_bind(mount) ? mount->source : path, dir_fd, path_basename(path));
}

/* Inner mounts come first, so that no symlink is ever in the way. */
static int make_links(const struct sandbox_spec *spec, const struct rundir *rundir,
                      const char *root)
{
    for (size_t i = spec->mounts.count; i-- > 0;) {
        const struct mount *mount = spec->mounts.items[i];
        const struct mount *outer = session_dir_around(spec, mount);
        if (!outer && !is_linked(spec, mount))
            continue;
        int r = outer ? link_from_session(rundir, outer, mount) : make_link(root, mount);
        if (r < 0)
            return explain(r, mount);
    }
    return 0;
}

/* What was written above the project would be lost with the run directory, unless it is kept. */
static void protect_ancestors(const struct sandbox_spec *spec, const char *root)
{
    AUTO_FREE char *parent = spec_kept_parent(spec);
    AUTO_FREE char *dir = xstrdup(spec->project);

    for (char *slash; (slash = strrchr(dir, '/'));) {
        *slash = '\0';
        AUTO_FREE char *path = xasprintf("%s%s", root, dir);
        const struct mount *holder = spec_mount_holding(spec, dir);
        if ((!holder || is_in_home_view(holder)) && !(parent && strcmp(dir, parent) == 0))
            chmod(path, 0500);
    }
}

int fake_root_make(const struct sandbox *sandbox, const struct rundir *rundir, int channel)
{
    const struct sandbox_spec *spec = &sandbox->spec;
    AUTO_FREE char *root = path_join(rundir->dir, RUNDIR_ROOT);

    if (mkdir(root, 0700) < 0 && errno != EEXIST)
        return fail_errno(negative_errno(), "cannot write in %s", rundir->dir);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        int r = 0;
        if (mount->kind == MOUNT_HOME)
            r = mount_home(sandbox, rundir, mount_at, channel);
        /* A bind takes the place of all else at its target. */
        else if (fake_root_moves(spec, mount) && !is_bind(spec_mount_holding(spec, mount->target)))
            r = make_moved(sandbox, rundir, mount_at, channel);
        if (r < 0)
            return r;
    }
    int r = make_links(spec, rundir, root);
    if (r < 0)
        return r;
    protect_ancestors(spec, root);
    return 0;
}

/* Only the last command does this, because another may have its logins mounted on the symlinks. */
void fake_root_unlink_from_session(const struct sandbox *sandbox)
{
    VEC_EACH (const struct mount *, mount, &sandbox->spec.mounts) {
        const struct mount *outer = session_dir_around(&sandbox->spec, mount);
        if (!outer)
            continue;
        AUTO_CLOSE int dir_fd =
            open_made_parent(outer->source, path_relative(mount->target, outer->target));
        AUTO_FREE char *destination = NULL;
        if (dir_fd >= 0 && read_link(dir_fd, path_basename(mount->target), &destination) == 0)
            unlinkat(dir_fd, path_basename(mount->target), 0);
    }
}
