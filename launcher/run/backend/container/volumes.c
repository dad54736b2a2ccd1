/*
 * A spec's mounts in the two forms that an engine knows: a bind and a tmpfs.
 *
 *   views, kept directories             mounts of gymfs in the run directory, bound
 *   grafts                              parts of HOME's mount there, bound
 *   texts, empty directories            files and directories there, bound read-only
 *   writable texts                      written by the first process, in a tmpfs;
 *                                       read-only elsewhere, since nothing would bound their size
 *   symlinks                            made by the first process; on the image's read-only root,
 *                                       the mounts that they lead to are bound a second time
 */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/backend/container/container.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/mountpoints.h"
#include "run/spec/spec.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

/* Where the spec's mount `number` lies in the run directory. */
static char *volume_path(const struct rundir *rundir, size_t number)
{
    return xasprintf("%s/mount-%zu", rundir->dir, number);
}

/* Whether a later mount has the same target. */
static bool is_overlaid(const struct sandbox_spec *spec, const struct mount *mount)
{
    bool overlaid = false;

    VEC_EACH (const struct mount *, other, &spec->mounts) {
        if (other->kind != MOUNT_SYMLINK && strcmp(other->target, mount->target) == 0)
            overlaid = other != mount;
    }
    return overlaid;
}

/* The first volume for a target stays. */
static void add_volume(struct mount_vec *volumes, const char *source, const char *target,
                       bool read_only)
{
    VEC_EACH (const struct mount *, volume, volumes) {
        if (strcmp(volume->target, target) == 0)
            return;
    }
    enum mount_kind bind = read_only ? MOUNT_BIND_RO : MOUNT_BIND_RW;
    mounts_add(volumes, source ? bind : MOUNT_TMPFS, source, target);
}

bool is_written_inside(const struct sandbox_spec *spec, const struct mount *mount)
{
    const struct mount *outer =
        mount->kind == MOUNT_DATA_RW ? spec_mount_around(spec, mount) : NULL;

    return outer && outer->kind == MOUNT_TMPFS && !is_overlaid(spec, mount);
}

/* Each directory above a mount in a tmpfs is a tmpfs too, or the engine would make it as root's. */
static void add_parents(const struct sandbox_spec *spec, const struct mount *mount,
                        struct mount_vec *volumes)
{
    const struct mount *outer = spec_mount_around(spec, mount);
    AUTO_FREE char *dir = xstrdup(mount->target);

    if (!outer || outer->kind != MOUNT_TMPFS)
        return;
    for (char *end = dir + strlen(outer->target); (end = strchr(end + 1, '/')); *end = '/') {
        *end = '\0';
        add_volume(volumes, NULL, dir, false);
    }
}

/* Left to the engine, the mount point would stay behind on the host as its root's. */
static void make_point_on_host(const struct sandbox_spec *spec, const struct mount *mount)
{
    const struct mount *outer = spec_mount_around(spec, mount);

    if (outer && outer->kind == MOUNT_BIND_RW)
        mountpoint_make(outer->source, path_relative(mount->target, outer->target), mount);
}

/* The sandbox is not running yet, and kept_make_mountpoints() has moved its symlinks aside. */
static char *graft_volume_path(const struct sandbox_spec *spec, const struct rundir *rundir,
                               const struct mount *graft)
{
    size_t number = 0;

    while (spec->mounts.items[number]->kind != MOUNT_HOME)
        number++;
    AUTO_FREE char *view = volume_path(rundir, number);
    AUTO_FREE char *path = spec_graft_path(spec, graft);
    return path_join(view, path);
}

static int add_mount(const struct sandbox_spec *spec, const struct rundir *rundir, size_t number,
                     struct mount_vec *volumes)
{
    const struct mount *mount = spec->mounts.items[number];
    AUTO_FREE char *path = volume_path(rundir, number);

    if (is_graft(mount)) {
        AUTO_FREE char *part = graft_volume_path(spec, rundir, mount);
        add_volume(volumes, part, mount->target, mount->kind == MOUNT_TOOLS);
        return 0;
    }
    if (is_bind(mount) || mount->kind == MOUNT_TMPFS) {
        add_volume(volumes, mount->source, mount->target, mount->kind == MOUNT_BIND_RO);
        return 0;
    }
    add_volume(volumes, path, mount->target,
               is_text(mount) || mount->kind == MOUNT_EMPTY_RO ||
                   (is_view(mount) && spec->read_only));
    if (!is_text(mount))
        return checked(mkdir(path, 0700));
    int r =
        replace_file(rundir->fd, path_basename(path), mount->source, strlen(mount->source), false);
    return r == 0 && is_script(mount) ? checked(chmod(path, 0700)) : r;
}

/* An engine's read-only bind leaves what is mounted beneath its source writable. */
static void add_inner_mounts(const struct sandbox_spec *spec, const struct mount *bind,
                             const struct host_mount_vec *host_mounts, struct mount_vec *volumes)
{
    VEC_EACH (const struct host_mount *, inner, host_mounts) {
        if (!path_is_within(inner->point, bind->source) || access(inner->point, F_OK) < 0)
            continue;
        AUTO_FREE char *target = path_rebase(inner->point, bind->source, bind->target);
        if (spec_mount_holding(spec, target) == bind)
            add_volume(volumes, inner->point, target, true);
    }
}

/* Binds whole volumes again. A path into one could lead through a symlink of the sandbox's. */
static void add_link(const struct mount *link, struct mount_vec *volumes)
{
    for (size_t i = 0, count = volumes->count; i < count; i++) {
        const struct mount *volume = volumes->items[i];
        if (!path_is_within(volume->target, link->source))
            continue;
        AUTO_FREE char *target = path_rebase(volume->target, link->source, link->target);
        add_volume(volumes, volume->source, target, volume->kind == MOUNT_BIND_RO);
    }
}

static void add_derived(const struct container *container, struct mount_vec *volumes)
{
    const struct sandbox_spec *spec = container->spec;
    AUTO_HOST_MOUNTS struct host_mount_vec host_mounts = {0};

    host_mounts_read(&host_mounts);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_BIND_RO)
            add_inner_mounts(spec, mount, &host_mounts, volumes);
    }
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_SYMLINK && !spec_mount_around(spec, mount))
            add_link(mount, volumes);
    }
    VEC_EACH (const char *, dir, &container->engine->image_volumes)
        add_volume(volumes, NULL, dir, false);
}

int volumes_make(const struct container *container, struct mount_vec *volumes)
{
    const struct sandbox_spec *spec = container->spec;
    const struct rundir *rundir = &container->rundir;
    struct statvfs disk;
    bool is_noexec = fstatvfs(rundir->fd, &disk) == 0 && disk.f_flag & ST_NOEXEC;

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (!spec_is_mounted(spec, mount) || is_overlaid(spec, mount) ||
            is_written_inside(spec, mount))
            continue;
        if (is_noexec && is_script(mount))
            return fail(-EACCES, "%s allows no programs (noexec); set TMPDIR to a folder that does",
                        rundir->dir);
        int r = add_mount(spec, rundir, mount_at, volumes);
        if (r < 0)
            return fail_errno(r, "cannot prepare %s for the container", mount->target);
        add_parents(spec, mount, volumes);
        make_point_on_host(spec, mount);
    }
    add_derived(container, volumes);
    return 0;
}

static void send_opened(int channel, enum message_kind kind, const char *path, int flags)
{
    AUTO_CLOSE int fd = open(path, flags | O_CLOEXEC);

    channel_post(channel, &(struct message){.kind = kind, .fd = fd});
}

static int mount_each(const struct container *container, int channel)
{
    bool allow_other =
        engine_has_own_mounts(container->engine) || engine_is_rootful(container->engine);

    VEC_EACH (const struct mount *, mount, &container->spec->mounts) {
        if (!needs_gymfs(mount) || is_overlaid(container->spec, mount))
            continue;
        AUTO_FREE char *path = volume_path(&container->rundir, mount_at);
        int r = rundir_mount_view(container->sandbox, mount_at, path, allow_other, channel);
        if (r < 0)
            return r;
        if (mount->kind == MOUNT_VIEW)
            send_opened(channel, MESSAGE_VIEW_ROOT, path, O_PATH);
    }
    if (engine_has_own_mounts(container->engine))
        send_opened(channel, MESSAGE_VIEW_OWNER, "/proc/self/ns/user", O_RDONLY);
    return 0;
}

/* A shell in Podman's namespaces gives its process id, and stays until its input ends. */
static int enter_podman(const struct engine *engine)
{
    AUTO_CLOSE int errors = memory_file(NULL, 0);
    char pid[16] = "";
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(negative_errno(), "cannot call podman");
    pid_t podman = engine_start(engine, WORDS("unshare", "/bin/sh", "-c", "echo $$; read line"),
                                (int[]){ends[1], ends[1], errors});
    close(ends[1]);
    bool has_pid = podman > 0 && read(ends[0], pid, sizeof pid - 1) > 0;
    int r =
        has_pid ? process_enter((pid_t)strtol(pid, NULL, 10), CLONE_NEWUSER | CLONE_NEWNS) : podman;
    close(ends[0]);
    if (podman > 0)
        waitpid(podman, NULL, 0);
    if (r < 0)
        return fail_errno(r, "cannot enter Podman's namespaces");
    if (has_pid)
        return 0;
    AUTO_FREE char *text = engine_output(errors);
    return fail(-EIO, "`podman unshare` fails:\n%s", text);
}

/*
 * Rootless Podman keeps a user and a mount namespace from one call to the next, and sees the host's
 * later mounts only where / is shared. So its views are mounted in those namespaces. There they can
 * also admit the container's runtime, which is not the user, without `user_allow_other`.
 */
int volumes_mount_views(const struct container *container, int channel)
{
    if (!engine_has_own_mounts(container->engine))
        return mount_each(container, channel);
    pid_t child = checked(fork());
    if (child == 0)
        _exit(enter_podman(container->engine) < 0 || mount_each(container, channel) < 0);
    if (child < 0)
        return fail_errno(child, "cannot mount the view");
    return process_wait(child) == 0 ? 0 : -EIO;
}

/* Removing a directory detaches what other namespaces have mounted on it. */
void volumes_unmount_views(const struct container *container)
{
    rundir_unmount(&container->rundir);
    VEC_EACH (const struct mount *, mount, &container->spec->mounts) {
        AUTO_FREE char *path = volume_path(&container->rundir, mount_at);
        if (needs_gymfs(mount))
            rmdir(path);
    }
}
