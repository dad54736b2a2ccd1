/*
 * Builds a root of its own for a process in a new mount namespace. All that the spec takes from the
 * host is taken first; then the host's root is dropped, and only then are mount points made. So no
 * symlink, whoever planted it, can lead a mount or a mkdir to the host.
 */
#include "run/sandbox/isolation.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/detached_mount.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/sandbox/mountpoints.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

/* Holds what is written to MOUNT_DATA_RW files and overlays. The spec's /proc then hides it. */
#define STORE "proc"

static int attach(int tree, const char *target)
{
    return checked(move_mount(tree, "", AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH));
}

/* Makes the new root the working directory. Absolute paths still lead to the host's files. */
static int start_root(const struct sandbox_spec *spec)
{
    AUTO_CLOSE int root = detached_tmpfs("755", spec->tmpfs_size);
    int r = root < 0 ? root : attach(root, "/");

    if (r < 0 || fchdir(root) < 0 || mkdir(STORE, 0700) < 0)
        return fail_errno(r ?: negative_errno(),
                          "cannot make the sandbox's root (gym needs Linux 5.12)");
    return 0;
}

static int open_new_tree(const struct sandbox_spec *spec, size_t number)
{
    const struct mount *mount = spec->mounts.items[number];
    AUTO_FREE char *store = xasprintf(STORE "/%zu", number);

    if (mkdir(store, 0700) < 0)
        return negative_errno();
    AUTO_CLOSE int store_fd = open_beneath(AT_FDCWD, store, O_PATH, 0);
    if (store_fd < 0)
        return store_fd;
    return detached_mount_for(spec, mount, store_fd);
}

/* After an unmount, `point` is a bare mount point, where no work would reach the session. */
static int copy_mounted_view(const char *point, bool read_only)
{
    AUTO_CLOSE int tree =
        detached_copy(AT_FDCWD, point, MOUNT_ATTR_NODEV | (read_only ? MOUNT_ATTR_RDONLY : 0));
    struct statfs fs = {0};
    int r = tree < 0 ? tree : checked(fstatfs(tree, &fs));

    if (r < 0 && r != -ENOENT)
        return fail_errno(r, "cannot use the view at %s", point);
    if (fs.f_type != FUSE_SUPER_MAGIC)
        return fail(-EBUSY,
                    "the session's view has left %s, so it can no longer be joined; try again "
                    "once the commands that still run in it have ended",
                    point);
    return take_fd(&tree);
}

static bool needs_daemon(const struct mount *mount)
{
    return needs_gymfs(mount) && !mount->is_shared && !mount->mounted_at;
}

/* The device is closed at once: only then does a view without a daemon fail, and not hang. */
static int open_new_view(const struct sandbox_spec *spec, size_t number, int channel)
{
    const struct mount *mount = spec->mounts.items[number];
    AUTO_CLOSE int device = open_fuse_device();

    if (device < 0)
        return device;
    AUTO_CLOSE int tree = detached_view(device, spec->read_only && is_view(mount),
                                        mount->kind == MOUNT_VIEW ? channel : -1);
    int r = tree < 0 ? tree : channel_send_mounted(channel, number, device);
    return r < 0 ? fail_errno(r, "cannot mount on %s", mount->target) : take_fd(&tree);
}

/* Returns a detached mount for the spec's mount `number`. Logs its failures. */
static int open_tree_for(const struct sandbox_spec *spec, size_t number, int channel)
{
    const struct mount *mount = spec->mounts.items[number];

    if (needs_daemon(mount))
        return open_new_view(spec, number, channel);
    if (mount->mounted_at)
        return copy_mounted_view(mount->mounted_at, spec->read_only);
    if (mount->is_shared) {
        int tree = channel_receive_fd(channel);
        return tree < 0 ? fail(tree, "the running sandbox's mounts did not arrive") : tree;
    }
    int tree = open_new_tree(spec, number);
    if (tree == -EPERM && mount->kind == MOUNT_PROC)
        return fail(tree, "cannot mount a new /proc, because parts of this one are masked. In a "
                          "container, unmask them: --security-opt systempaths=unconfined");
    return tree < 0 ? fail_errno(tree, "cannot prepare %s for the sandbox", mount->target) : tree;
}

/* Fills `trees` for the mounts that need a daemon, or for all others but grafts. */
static int open_trees(const struct sandbox_spec *spec, bool with_daemon, int *trees, int channel)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (needs_daemon(mount) != with_daemon || is_graft(mount) || !spec_is_mounted(spec, mount))
            continue;
        int tree = open_tree_for(spec, mount_at, channel);
        if (tree < 0)
            return tree;
        trees[mount_at] = tree;
    }
    return 0;
}

static int open_graft(const struct sandbox_spec *spec, const struct mount *graft)
{
    AUTO_FREE char *path = spec_graft_path(spec, graft);
    AUTO_CLOSE int dir = open_made_dir(STORE "/home", path);

    if (dir < 0)
        return dir;
    return detached_copy(dir, ".", graft->kind == MOUNT_TOOLS ? MOUNT_ATTR_RDONLY : 0);
}

/* Only an attached mount can be copied, so HOME's view waits in the store until it is moved on. */
static int open_grafts(const struct sandbox_spec *spec, int *trees)
{
    int r = 0;

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_HOME)
            r = checked(mkdir(STORE "/home", 0700)) ?: attach(trees[mount_at], STORE "/home");
    }
    if (r < 0)
        return gymfs_has_failed(r) ? r : fail_errno(r, "cannot mount on %s", spec->home);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (!is_graft(mount) || !spec_is_mounted(spec, mount))
            continue;
        r = trees[mount_at] = open_graft(spec, mount);
        if (r < 0)
            return gymfs_has_failed(r) ? r : fail_errno(r, "cannot mount on %s", mount->target);
    }
    return 0;
}

static int make_parents(const char *path)
{
    AUTO_FREE char *parent = path_dirname(path);

    return *parent ? make_dirs(parent, 0755) : 0;
}

static int mount_tree(int tree, const char *point)
{
    struct stat st;

    if (fstat(tree, &st) < 0)
        return negative_errno();
    int r = make_parents(point);
    if (r == 0)
        r = checked(S_ISDIR(st.st_mode) ? mkdir(point, 0755) : mknod(point, S_IFREG | 0600, 0));
    if (r < 0 && r != -EEXIST)
        return r;
    return attach(tree, point);
}

/*
 * Enters the mount that mount `number` goes in, and returns the path from there. A command that is
 * already running can rename what lies above that, and so could part a bind from the mounts that
 * hide files in it.
 */
static const char *enter_outer_mount(const struct sandbox_spec *spec, const int *trees,
                                     size_t number)
{
    const struct mount *mount = spec->mounts.items[number];

    for (size_t i = number; i-- > 0;) {
        const struct mount *outer = spec->mounts.items[i];
        const char *rest = path_beneath(mount->target, outer->target);
        if (trees[i] < 0 || !rest)
            continue;
        if (fchdir(trees[i]) < 0)
            break;
        return *rest ? rest : ".";
    }
    return mount->target;
}

static int mount_trees(const struct sandbox_spec *spec, int *trees)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (trees[mount_at] < 0)
            continue;
        const char *point = enter_outer_mount(spec, trees, mount_at);
        int r = mount_tree(trees[mount_at], point);
        if (r < 0)
            return gymfs_has_failed(r) ? r : fail_errno(r, "cannot mount on %s", mount->target);
    }
    for (size_t i = 0; i < spec->mounts.count; i++)
        close_fd(&trees[i]);
    return 0;
}

/* A link is a convenience: where a bind has taken its place, the bind is what the user wanted. */
static int make_links(const struct sandbox_spec *spec)
{
    VEC_EACH (const struct mount *, link, &spec->mounts) {
        if (link->kind != MOUNT_SYMLINK)
            continue;
        int r = make_parents(link->target) ?: checked(symlink(link->source, link->target));
        if (r < 0 && r != -EEXIST && r != -EROFS)
            return fail_errno(r, "cannot make the link %s in the sandbox", link->target);
    }
    return 0;
}

/*
 * Even without capabilities, uid 0 owns the files of /proc: it could write the machine's settings
 * in /proc/sys, and change the modes of the rest. Only what belongs to processes stays writable.
 */
static int protect_proc(void)
{
    AUTO_OWNED struct strvec names = {0};
    int r = list_path("/proc", &names);

    if (r < 0)
        return r;
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join("/proc", name);
        struct stat st;
        if (isdigit((unsigned char)*name) || (lstat(path, &st) == 0 && S_ISLNK(st.st_mode)))
            continue;
        AUTO_CLOSE int tree = detached_copy(AT_FDCWD, path, MOUNT_ATTR_RDONLY);
        r = tree < 0 ? tree : attach(tree, path);
        if (r < 0)
            return r;
    }
    return 0;
}

static int make_read_only(void)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};

    if (mount_setattr(AT_FDCWD, "/", 0, &read_only, sizeof read_only) < 0)
        return negative_errno();
    return geteuid() == 0 ? protect_proc() : 0;
}

/* After a failure this process exits, which closes what is left in `trees`. */
int rootfs_enter(const struct sandbox_spec *spec, int channel)
{
    AUTO_FREE int *trees = xzalloc(spec->mounts.count * sizeof *trees);
    mode_t users_mask = umask(022);
    int r = start_root(spec);

    if (r < 0)
        return r;
    for (size_t i = 0; i < spec->mounts.count; i++)
        trees[i] = -1;
    /* The views come first, so that their daemons start while the rest is made. */
    r = open_trees(spec, true, trees, channel);
    if (r < 0)
        return r;
    r = open_trees(spec, false, trees, channel);
    if (r < 0)
        return r;
    r = open_grafts(spec, trees);
    if (r < 0)
        return r;
    if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
        return fail_errno(negative_errno(), "cannot switch to the sandbox's root");
    r = mount_trees(spec, trees);
    if (r < 0)
        return r;
    r = make_links(spec);
    if (r < 0)
        return r;
    r = make_read_only();
    if (r < 0)
        return fail_errno(r, "cannot make the sandbox's root read-only");
    umask(users_mask);
    return enter_start_dir(spec->start_dir);
}
