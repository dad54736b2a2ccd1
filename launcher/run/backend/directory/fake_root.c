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

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* Holds the entries that belong in a directory of the session, which gets symlinks to them. */
#define LINKED_DIR "lent"

enum {
    MAX_COPY_SIZE = 1 << 20,
    LINK_DEPTH = 2, /* as in skills/NAME */
};

static unsigned type_of(DIR *listing, const struct dirent *entry)
{
    struct stat st;

    if (entry->d_type == DT_UNKNOWN &&
        fstatat(dirfd(listing), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        return IFTODT(st.st_mode);
    return entry->d_type;
}

static bool should_enter(const char *name)
{
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, ".git") != 0;
}

static void search_dir(const char *top, const char *dir, bool (*wanted)(const char *, bool),
                       struct strvec *paths, struct strvec *subdirs)
{
    AUTO_FREE char *place = path_join(top, dir);
    DIR *listing = opendir(place);

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        unsigned type = type_of(listing, entry);
        if (type == DT_DIR ? should_enter(entry->d_name) : wanted(entry->d_name, type == DT_LNK))
            vec_push(type == DT_DIR ? subdirs : paths, path_join(dir, entry->d_name));
    }
    closedir(listing);
}

void find_files(const char *top, size_t depth, bool (*wanted)(const char *name, bool is_link),
                struct strvec *paths)
{
    AUTO_OWNED struct strvec dirs = {0};

    vec_push(&dirs, xstrdup(""));
    for (size_t next = 0; depth > 0 && next < dirs.count; depth--) {
        for (size_t level_end = dirs.count; next < level_end; next++)
            search_dir(top, dirs.items[next], wanted, paths, &dirs);
    }
}

static bool is_gymfs_mount(const struct mount *mount)
{
    return needs_gymfs(mount) && !is_kept(mount);
}

bool fake_root_moves(const struct sandbox_spec *spec, const struct mount *mount)
{
    if (is_view(mount) || path_is_within(mount->target, spec->project))
        return is_view(mount);
    if (is_bind(mount))
        return path_is_within(mount->target, spec->home) &&
               strcmp(mount->source, mount->target) != 0;
    return is_text(mount) || is_gymfs_mount(mount) || starts_empty(mount);
}

char *fake_root_path(const struct sandbox_spec *spec, const char *path)
{
    const struct mount *mount = spec_mount_holding(spec, path);

    return mount && fake_root_moves(spec, mount) ? rundir_root_path(spec, path) : xstrdup(path);
}

static bool is_linked(const struct sandbox_spec *spec, const struct mount *mount)
{
    return (is_bind(mount) || mount->kind == MOUNT_SYMLINK) &&
           path_is_within(mount->target, spec->home) &&
           !path_is_within(mount->target, spec->project);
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

/* Dotfile managers fill a config directory with symlinks, and an absolute one leads to the host. */
static void redirect_link(const struct sandbox_spec *spec, const char *root, const char *link)
{
    AUTO_CLOSE int dir_fd = open_made_parent(root, link);
    AUTO_FREE char *spelled = NULL;

    if (dir_fd < 0 || read_link(dir_fd, path_basename(link), &spelled) < 0 || *spelled != '/')
        return;
    AUTO_FREE char *real = realpath(spelled, NULL);
    const struct mount *holder = real ? spec_mount_holding(spec, real) : NULL;
    if (holder && is_gymfs_mount(holder)) {
        AUTO_FREE char *moved = fake_root_path(spec, real);
        replace_with_link(moved, dir_fd, path_basename(link));
    } else {
        copy_small_file(spelled, dir_fd, path_basename(link));
    }
}

static bool is_symlink(UNUSED const char *name, bool is_link)
{
    return is_link;
}

void fake_root_list_links(const struct mount *overlay, struct strvec *paths)
{
    find_files(overlay->source, LINK_DEPTH, is_symlink, paths);
}

/* fusermount3 cannot mount in a view, and the outer overlay shows this directory already. */
static bool is_in_overlay(const struct sandbox_spec *spec, const struct mount *mount)
{
    const struct mount *outer = spec_mount_around(spec, mount);

    return mount->kind == MOUNT_OVERLAY && outer && outer->kind == MOUNT_OVERLAY;
}

static int make_moved(const struct sandbox *sandbox, const struct rundir *rundir, size_t number,
                      int channel)
{
    const struct sandbox_spec *spec = &sandbox->spec;
    const struct mount *mount = spec->mounts.items[number];
    AUTO_FREE char *root = path_join(rundir->dir, RUNDIR_ROOT);
    AUTO_FREE char *path = xasprintf("%s%s", root, mount->target);
    AUTO_OWNED struct strvec links = {0};
    bool in_session = session_dir_around(spec, mount);
    int r = explain(rundir_make_entry(rundir, in_session ? LINKED_DIR : RUNDIR_ROOT, mount), mount);

    if (r < 0 || in_session || !is_gymfs_mount(mount))
        return r;
    r = is_in_overlay(spec, mount) ? 0 : rundir_mount_view(sandbox, number, path, false, channel);
    if (r < 0 || mount->kind != MOUNT_OVERLAY)
        return r;
    fake_root_list_links(mount, &links);
    VEC_EACH (const char *, name, &links) {
        AUTO_FREE char *link = path_join(mount->target, name);
        redirect_link(spec, root, link);
    }
    return 0;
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

static int make_link(const struct sandbox_spec *spec, const char *root, const struct mount *mount)
{
    const char *name = path_basename(mount->target);
    AUTO_CLOSE int dir_fd = open_made_parent(root, mount->target);

    if (dir_fd < 0)
        return dir_fd;
    if (mount->kind == MOUNT_SYMLINK) {
        AUTO_FREE char *destination = fake_root_path(spec, mount->source);
        return symlinkat(destination, dir_fd, name) < 0 && errno != EEXIST ? negative_errno() : 0;
    }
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
        int r = outer ? link_from_session(rundir, outer, mount) : make_link(spec, root, mount);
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
        if (!spec_mount_holding(spec, dir) && !(parent && strcmp(dir, parent) == 0))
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
        /* A bind takes the place of all else at its target. */
        if (!fake_root_moves(spec, mount) || is_bind(spec_mount_holding(spec, mount->target)))
            continue;
        int r = make_moved(sandbox, rundir, mount_at, channel);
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
