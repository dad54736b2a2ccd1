#include "run/sandbox/rootfs.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/detached_mount.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/sandbox/join_group.h"
#include "run/sandbox/kept_overlay.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

/* Holds what is written to drafts and overlays. The spec's /proc then hides it. */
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

    if (r == 0)
        r = checked(fchdir(root));
    if (r == 0)
        r = checked(mkdir(STORE, 0700));
    return r < 0 ? fail_errno(r, "cannot make the sandbox's root (gym needs Linux 5.12)") : 0;
}

/* gym gets a mount of its own, which outlasts the sandbox and stays writable. */
static int keep_upper(const struct sandbox_spec *spec, size_t number, int store_fd, int channel)
{
    const struct mount *mount = spec->mounts.items[number];
    AUTO_CLOSE int upper = detached_copy(store_fd, OVERLAY_UPPER_NAME, MOUNT_ATTR_NODEV);
    int r = upper < 0 ? upper : kept_overlay_fill(spec, mount, upper);

    return r < 0 ? r : channel_send_mounted(channel, number, upper);
}

static int take_tree(const struct sandbox_spec *spec, const struct mount *mount, size_t number,
                     int channel)
{
    AUTO_FREE char *store = xasprintf(STORE "/%zu", number);
    int r = checked(mkdir(store, 0700));
    AUTO_CLOSE int store_fd = r < 0 ? r : open_beneath(AT_FDCWD, store, O_PATH, 0);

    r = store_fd < 0 ? store_fd : checked(mkdirat(store_fd, OVERLAY_UPPER_NAME, 0700));
    if (r == 0 && kept_overlay_is_wanted(spec, mount))
        r = keep_upper(spec, number, store_fd, channel);
    if (r == 0)
        r = detached_mount_for(spec, mount, store_fd);
    if (r == -EPERM && mount->kind == MOUNT_PROC)
        return fail(r, "cannot mount a new /proc, because parts of this one are masked. In a "
                       "container, unmask them: --security-opt systempaths=unconfined");
    return r < 0 ? fail_errno(r, "cannot prepare %s for the sandbox", mount->target) : r;
}

static int receive_tree(int channel)
{
    int tree = channel_receive_fd(channel);

    return tree < 0 ? fail(tree, "the running sandbox's mounts did not arrive") : tree;
}

/* After an unmount this would be the bare mount point, and no work there would reach the session.
 */
static int take_mounted_view(const struct sandbox_spec *spec, const struct mount *mount)
{
    AUTO_FREE char *place = join_group_view_on_host(spec->join_group, mount);
    AUTO_CLOSE int tree = detached_copy(
        AT_FDCWD, place, MOUNT_ATTR_NODEV | (spec->read_only ? MOUNT_ATTR_RDONLY : 0));
    struct statfs fs = {0};
    int r = tree < 0 ? tree : checked(fstatfs(tree, &fs));

    if (r < 0 && r != -ENOENT)
        return fail_errno(r, "cannot use the view at %s", place);
    if (fs.f_type != FUSE_SUPER_MAGIC)
        return fail(-EBUSY,
                    "the session's view has left %s, so it can no longer be joined; try again "
                    "once the commands that still run in it have ended",
                    place);
    return take_fd(&tree);
}

static bool needs_daemon(const struct sandbox_spec *spec, const struct mount *mount)
{
    AUTO_FREE char *on_host = join_group_view_on_host(spec->join_group, mount);

    return (is_view(mount) || is_kept(mount)) && !mount->is_shared && !on_host;
}

/* The device is closed at once: only then does a view without a daemon fail, and not hang. */
static int take_new_view(const struct sandbox_spec *spec, size_t number, int channel)
{
    const struct mount *mount = spec->mounts.items[number];
    AUTO_CLOSE int device = open_fuse_device();

    if (device < 0)
        return device;
    AUTO_CLOSE int tree = detached_view(device, spec->read_only && is_view(mount));
    int r = tree < 0 ? tree : channel_send_mounted(channel, number, device);
    return r < 0 ? fail_errno(r, "cannot mount on %s", mount->target) : take_fd(&tree);
}

static int take_any(const struct sandbox_spec *spec, const struct mount *mount, size_t number,
                    int channel)
{
    if (needs_daemon(spec, mount))
        return take_new_view(spec, number, channel);
    if (mount->is_shared)
        return receive_tree(channel);
    return is_view(mount) ? take_mounted_view(spec, mount)
                          : take_tree(spec, mount, number, channel);
}

/* Fills `trees` with a descriptor for each mount but the links: those with a daemon, or the rest.
 */
static int take_trees(const struct sandbox_spec *spec, bool with_daemon, int *trees, int channel)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_SYMLINK || needs_daemon(spec, mount) != with_daemon)
            continue;
        int tree = take_any(spec, mount, mount_at, channel);
        if (tree < 0)
            return tree;
        trees[mount_at] = tree;
    }
    return 0;
}

static int drop_host_root(void)
{
    if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
        return fail_errno(negative_errno(), "cannot switch to the sandbox's root");
    return 0;
}

static int make_parents(const char *path)
{
    AUTO_FREE char *parent = path_dirname(path);

    return *parent ? make_dirs(parent, 0755) : 0;
}

static int make_mount_point(const char *path, bool is_dir)
{
    int r = make_parents(path);

    if (r == 0)
        r = checked(is_dir ? mkdir(path, 0755) : mknod(path, S_IFREG | 0600, 0));
    return r == -EEXIST ? 0 : r;
}

static int mount_tree(int tree, const char *place)
{
    struct stat st;
    int r = checked(fstat(tree, &st));

    if (r == 0)
        r = make_mount_point(place, S_ISDIR(st.st_mode));
    return r < 0 ? r : attach(tree, place);
}

/*
 * Enters the mount that mount `number` goes in, and returns the way from there. A command that is
 * already running can rename what lies above that, and so could part a bind from its covers.
 */
static const char *approach(const struct sandbox_spec *spec, const int *trees, size_t number)
{
    const struct mount *mount = spec->mounts.items[number];

    for (size_t i = number; i-- > 0;) {
        const struct mount *outer = spec->mounts.items[i];
        const char *rest = path_beneath(mount->target, outer->target);
        if (outer->kind == MOUNT_SYMLINK || !rest)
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
        if (mount->kind == MOUNT_SYMLINK)
            continue;
        const char *place = approach(spec, trees, mount_at);
        int r = mount_tree(trees[mount_at], place);
        if (r < 0)
            return gymfs_has_failed(r) ? r : fail_errno(r, "cannot mount on %s", mount->target);
    }
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind != MOUNT_SYMLINK)
            close_fd(&trees[mount_at]);
    }
    return 0;
}

/* A link is a convenience: where a bind has taken its place, the bind is what the user wanted. */
static int make_links(const struct sandbox_spec *spec)
{
    VEC_EACH (const struct mount *, link, &spec->mounts) {
        if (link->kind != MOUNT_SYMLINK)
            continue;
        int r = make_parents(link->target);
        if (r == 0)
            r = checked(symlink(link->source, link->target));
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
    AUTO_CLOSE int proc = checked(open("/proc", O_PATH | O_CLOEXEC));
    int r = proc < 0 ? proc : list_dir(proc, "", &names);

    for (size_t i = 0; r == 0 && i < names.count; i++) {
        const char *name = names.items[i];
        AUTO_FREE char *path = path_join("/proc", name);
        struct stat st;
        if (isdigit((unsigned char)*name) || (lstat(path, &st) == 0 && S_ISLNK(st.st_mode)))
            continue;
        AUTO_CLOSE int tree = detached_copy(proc, name, MOUNT_ATTR_RDONLY);
        r = tree < 0 ? tree : attach(tree, path);
    }
    return r;
}

static int make_read_only(void)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    int r = checked(mount_setattr(AT_FDCWD, "/", 0, &read_only, sizeof read_only));

    if (r == 0 && geteuid() == 0)
        r = protect_proc();
    return r < 0 ? fail_errno(r, "cannot make the sandbox's root read-only") : 0;
}

/* After a failure this process exits, which closes what is left in `trees`. */
int rootfs_enter(const struct sandbox_spec *spec, int channel)
{
    AUTO_FREE int *trees = xzalloc(spec->mounts.count * sizeof *trees);
    mode_t users_mask = umask(022);
    int r = start_root(spec);

    /* The daemons start while the rest is made. */
    if (r == 0)
        r = take_trees(spec, true, trees, channel);
    if (r == 0)
        r = take_trees(spec, false, trees, channel);
    if (r == 0)
        r = drop_host_root();
    if (r == 0)
        r = mount_trees(spec, trees);
    if (r == 0)
        r = make_links(spec);
    if (r == 0)
        r = make_read_only();
    umask(users_mask);
    return r < 0 ? r : enter_start_dir(spec->start_dir);
}
