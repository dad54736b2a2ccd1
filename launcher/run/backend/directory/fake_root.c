#include "run/backend/directory/fake_root.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/backend/directory/find_files.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/spec/kept_dirs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_COPY_SIZE = 1 << 20,
    LINK_DEPTH = 2, /* as in skills/NAME */
};

struct layout {
    const struct sandbox_spec *spec;
    const struct session *session;
    const char *root;
    const char *lent; /* holds what belongs in a folder of the session */
    int channel;
};

static bool is_mounted(const struct mount *mount)
{
    return needs_gymfs(mount) && !is_kept(mount);
}

bool fake_root_moves(const struct sandbox_spec *spec, const struct mount *mount)
{
    if (spec->mode != MODE_DIRECTORY)
        return is_text(mount) && !path_is_within(mount->target, spec->project);
    if (is_view(mount) || path_is_within(mount->target, spec->project))
        return is_view(mount);
    if (is_bind(mount))
        return path_is_within(mount->target, spec->home) &&
               strcmp(mount->source, mount->target) != 0;
    return is_text(mount) || is_mounted(mount) || starts_empty(mount);
}

char *fake_root_path(const struct sandbox_spec *spec, const struct session *session,
                     const char *path)
{
    const struct mount *mount = spec_mount_holding(spec, path);

    if (is_walled(spec->mode) || !mount || !fake_root_moves(spec, mount))
        return xstrdup(path);
    AUTO_FREE char *rundir = rundir_locate(session);
    return xasprintf("%s/" FAKE_ROOT_NAME "%s", rundir, path);
}

static bool is_linked(const struct sandbox_spec *spec, const struct mount *mount)
{
    return spec->mode == MODE_DIRECTORY && (is_bind(mount) || mount->kind == MOUNT_SYMLINK) &&
           path_is_within(mount->target, spec->home) &&
           !path_is_within(mount->target, spec->project);
}

bool fake_root_has(const struct sandbox_spec *spec, const struct mount *mount)
{
    return fake_root_moves(spec, mount) || is_linked(spec, mount);
}

/* Opens `path` beneath `base`, making what is missing. No symlink can lead this to the host. */
static int open_made_dir(const char *base, const char *path)
{
    AUTO_CLOSE int fd = checked(open(base, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_OWNED struct strvec names = {0};

    path_split(path, &names);
    for (size_t i = 0; fd >= 0 && i < names.count; i++) {
        AUTO_CLOSE int parent = take_fd(&fd);
        int r = checked(mkdirat(parent, names.items[i], 0700));
        fd = open_beneath(parent, names.items[i], O_PATH | O_DIRECTORY, 0);
        fd = fd == -ENOENT && r < 0 ? r : fd;
    }
    return take_fd(&fd);
}

static int open_parent(const char *base, const char *path)
{
    AUTO_FREE char *parent = path_dirname(path);

    return open_made_dir(base, parent);
}

/* The writable folder of the session, such as a history, that `mount` lies in; or NULL. */
static const struct mount *session_folder_around(const struct sandbox_spec *spec,
                                                 const struct session *session,
                                                 const struct mount *mount)
{
    const struct mount *outer = spec_mount_around(spec, mount);

    if (!outer || outer->kind != MOUNT_BIND_RW || !is_linked(spec, outer))
        return NULL;
    return path_is_within(outer->source, session->dir) ? outer : NULL;
}

static int open_parent_in(const struct mount *outer, const struct mount *mount)
{
    return open_parent(outer->source, mount->target + strlen(outer->target));
}

mode_t fake_root_point_type(const struct mount *mount)
{
    struct stat st;

    if (mount->kind == MOUNT_SYMLINK)
        return 0;
    bool is_file = is_text(mount) || mount->kind == MOUNT_DEVICE ||
                   (is_bind(mount) && stat(mount->source, &st) == 0 && !S_ISDIR(st.st_mode));
    return is_file ? S_IFREG : S_IFDIR;
}

int fake_root_make_point(const char *base, const char *path, const struct mount *mount)
{
    AUTO_CLOSE int dir_fd = open_parent(base, path);
    const char *name = path_basename(path);
    mode_t type = fake_root_point_type(mount);

    if (dir_fd < 0)
        return dir_fd;
    int r = checked(type == S_IFDIR   ? mkdirat(dir_fd, name, 0755)
                    : type == S_IFREG ? mknodat(dir_fd, name, S_IFREG | 0600, 0)
                                      : symlinkat(mount->source, dir_fd, name));
    return r == -EEXIST ? 0 : r;
}

static int mount_view(const struct layout *layout, const struct mount *mount, size_t number)
{
    AUTO_FREE char *place = xasprintf("%s%s", layout->root, mount->target);

    return gymfs_mount_view(layout->spec, layout->session, number,
                            (struct view_site){.place = place, .channel = layout->channel});
}

static int make_own(const char *base, const struct mount *mount)
{
    AUTO_CLOSE int fd =
        is_text(mount) ? open_parent(base, mount->target) : open_made_dir(base, mount->target);

    if (fd < 0 || !is_text(mount))
        return fd < 0 ? fd : 0;
    return replace_file(fd, path_basename(mount->target), mount->source, strlen(mount->source),
                        false);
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

static void keep_on_rundir(const struct layout *layout, const char *link)
{
    AUTO_CLOSE int dir_fd = open_parent(layout->root, link);
    AUTO_FREE char *spelled = NULL;

    if (dir_fd < 0 || read_link(dir_fd, path_basename(link), &spelled) < 0 || *spelled != '/')
        return;
    AUTO_FREE char *real = realpath(spelled, NULL);
    const struct mount *holder = real ? spec_mount_holding(layout->spec, real) : NULL;
    if (holder && is_mounted(holder)) {
        AUTO_FREE char *moved = fake_root_path(layout->spec, layout->session, real);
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

/* Dotfile managers fill a config folder with links, and an absolute one leads off the run
 * directory. */
static void keep_links_on_rundir(const struct layout *layout, const struct mount *overlay)
{
    AUTO_OWNED struct strvec links = {0};

    fake_root_list_links(overlay, &links);
    VEC_EACH (const char *, path, &links) {
        AUTO_FREE char *link = path_join(overlay->target, path);
        keep_on_rundir(layout, link);
    }
}

/* fusermount3 cannot mount in a view, and the outer one shows this folder already. */
static bool is_in_overlay(const struct sandbox_spec *spec, const struct mount *mount)
{
    const struct mount *outer = spec_mount_around(spec, mount);

    return mount->kind == MOUNT_OVERLAY && outer && outer->kind == MOUNT_OVERLAY;
}

static int make_moved(const struct layout *layout, const struct mount *mount, size_t number)
{
    bool is_lent = session_folder_around(layout->spec, layout->session, mount);
    int r = explain(make_own(is_lent ? layout->lent : layout->root, mount), mount);

    if (r == 0 && is_mounted(mount) && !is_lent && !is_in_overlay(layout->spec, mount))
        r = mount_view(layout, mount, number);
    if (r == 0 && mount->kind == MOUNT_OVERLAY && !is_lent)
        keep_links_on_rundir(layout, mount);
    return r;
}

/*
 * Where inner mounts have made a folder already, the host's entries are linked beside them. That
 * nests no deeper than the spec does.
 */
// NOLINTNEXTLINE(misc-no-recursion)
static void link_beside(const char *source, int dir_fd, const char *name)
{
    AUTO_CLOSE int from = open(source, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int into = open_beneath(dir_fd, name, O_PATH | O_DIRECTORY, 0);
    AUTO_OWNED struct strvec names = {0};
    struct stat outer;
    struct stat inner;

    if (from < 0 || into < 0 || fstat(dir_fd, &outer) < 0 || fstat(into, &inner) < 0 ||
        inner.st_dev != outer.st_dev || list_dir(from, "", &names) < 0)
        return;
    VEC_EACH (const char *, entry, &names) {
        AUTO_FREE char *path = path_join(source, entry);
        if (symlinkat(path, into, entry) < 0)
            link_beside(path, into, entry);
    }
}

static int make_link(const struct layout *layout, const struct mount *mount)
{
    const char *name = path_basename(mount->target);
    AUTO_CLOSE int dir_fd = open_parent(layout->root, mount->target);

    if (dir_fd < 0)
        return dir_fd;
    if (mount->kind == MOUNT_SYMLINK) {
        AUTO_FREE char *destination = fake_root_path(layout->spec, layout->session, mount->source);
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

/* The entry itself lies on the run directory, so that a login never stays behind in the session. */
static int lend(const struct layout *layout, const struct mount *folder, const struct mount *mount)
{
    AUTO_FREE char *place = xasprintf("%s%s", layout->lent, mount->target);
    AUTO_CLOSE int dir_fd = open_parent_in(folder, mount);

    if (dir_fd < 0)
        return dir_fd;
    return replace_with_link(is_bind(mount) ? mount->source : place, dir_fd, path_basename(place));
}

/* The inner ones first, so that no symlink is ever in the way. */
static int make_links(const struct layout *layout)
{
    const struct sandbox_spec *spec = layout->spec;
    int r = 0;

    for (size_t i = spec->mounts.count; r == 0 && i-- > 0;) {
        const struct mount *mount = spec->mounts.items[i];
        const struct mount *folder = session_folder_around(spec, layout->session, mount);
        if (folder)
            r = explain(lend(layout, folder, mount), mount);
        else if (is_linked(spec, mount))
            r = explain(make_link(layout, mount), mount);
    }
    return r;
}

/* What was written there would go with the run directory. In a sandbox, those are read-only too. */
static void close_way_to_project(const struct layout *layout)
{
    AUTO_FREE char *parent = kept_parent(layout->spec);
    AUTO_FREE char *dir = xstrdup(layout->spec->project);

    for (char *slash; layout->spec->mode == MODE_DIRECTORY && (slash = strrchr(dir, '/'));) {
        *slash = '\0';
        AUTO_FREE char *place = xasprintf("%s%s", layout->root, dir);
        if (!spec_mount_holding(layout->spec, dir) && !(parent && strcmp(dir, parent) == 0))
            chmod(place, 0500);
    }
}

int fake_root_make(const struct sandbox_spec *spec, const struct session *session,
                   const struct rundir *rundir, int channel)
{
    AUTO_FREE char *root = path_join(rundir->dir, FAKE_ROOT_NAME);
    AUTO_FREE char *lent = path_join(rundir->dir, "lent");
    const struct layout layout = {spec, session, root, lent, channel};

    if ((mkdir(root, 0700) < 0 && errno != EEXIST) || mkdir(lent, 0700) < 0)
        return fail_errno(negative_errno(), "cannot write in %s", rundir->dir);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        /* A bind takes the place of all else at its target. */
        bool is_bound = is_bind(spec_mount_holding(spec, mount->target));
        int r =
            fake_root_moves(spec, mount) && !is_bound ? make_moved(&layout, mount, mount_at) : 0;
        if (r < 0)
            return r;
    }
    int r = make_links(&layout);
    close_way_to_project(&layout);
    return r;
}

void fake_root_withdraw(const struct sandbox_spec *spec, const struct session *session)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        const struct mount *outer = session_folder_around(spec, session, mount);
        AUTO_CLOSE int dir_fd = outer ? open_parent_in(outer, mount) : -1;
        AUTO_FREE char *destination = NULL;
        if (dir_fd >= 0 && read_link(dir_fd, path_basename(mount->target), &destination) == 0)
            unlinkat(dir_fd, path_basename(mount->target), 0);
    }
}
