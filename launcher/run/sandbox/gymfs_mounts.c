#define FUSE_USE_VERSION 314

#include "run/sandbox/gymfs_mounts.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/gitdir_session.h"
#include "run/sandbox/gymfs_spawn.h"
#include "run/sandbox/join_group.h"
#include "run/sandbox/kept_overlay.h"
#include "run/sandbox/kept_session.h"
#include "run/sandbox/rundir.h"
#include <fcntl.h>
#include <fuse.h>
#include <sys/epoll.h>

int open_fuse_device(void)
{
    int fd = checked(open("/dev/fuse", O_RDWR | O_CLOEXEC));

    if (fd == -ENOENT || fd == -ENODEV || fd == -ENXIO)
        return fail(fd, "the view needs /dev/fuse, which is missing. Root can load it: modprobe "
                        "fuse. A container needs --device /dev/fuse.");
    if (fd == -EACCES || fd == -EPERM)
        return fail(fd, "the view needs /dev/fuse, which you may not open. Root can allow it: "
                        "chmod 666 /dev/fuse. A container needs --device /dev/fuse.");
    return fd < 0 ? fail_errno(fd, "cannot open /dev/fuse") : fd;
}

int gymfs_mount_view(const struct sandbox_spec *spec, const struct session *session, size_t number,
                     struct view_site site)
{
    AUTO_FREE char *source = xasprintf("fsname=%s", session->dir);
    AUTO_FREE char *options = NULL;
    AUTO_CLOSE int device = open_fuse_device();

    if (device < 0)
        return device;
    fuse_opt_add_opt(&options, "default_permissions,subtype=gymfs");
    fuse_opt_add_opt_escaped(&options, source);
    if (spec->read_only && is_view(spec->mounts.items[number]))
        fuse_opt_add_opt(&options, "ro");
    if (site.allow_other)
        fuse_opt_add_opt(&options, "allow_other");
    AUTO_CLOSE int fuse_fd = fuse_open_channel(site.place, options);
    if (fuse_fd < 0)
        return fail(-EPERM,
                    "cannot mount the view on %s. The mode %s needs a set-uid fusermount3 "
                    "(package fuse3), and in a container CAP_SYS_ADMIN; `gym doctor` checks this "
                    "machine.",
                    site.place, mode_name(spec->mode));
    return channel_send_mounted(site.channel, number, fuse_fd);
}

bool gymfs_has_failed(int error)
{
    return error == -ENOTCONN || error == -ECONNABORTED;
}

int enter_start_dir(const char *dir)
{
    int r = checked(chdir(dir));

    if (r == 0 || gymfs_has_failed(r))
        return r;
    return fail_errno(r, "cannot enter %s in the session's view (-C starts elsewhere)", dir);
}

int gymfs_mounts_begin(struct gymfs_mounts *views, const struct session *session)
{
    *views =
        (struct gymfs_mounts){.session = session, .exits = checked(epoll_create1(EPOLL_CLOEXEC))};
    return views->exits < 0 ? views->exits : 0;
}

int gymfs_mounts_watch(const struct gymfs_mounts *views, int pidfd)
{
    struct epoll_event readable = {.events = EPOLLIN};
    int r = pidfd < 0 ? 0 : checked(epoll_ctl(views->exits, EPOLL_CTL_ADD, pidfd, &readable));

    return r < 0 ? fail_errno(r, "cannot watch gymfs") : 0;
}

static bool has_joined(const struct sandbox_spec *spec)
{
    return spec->join_group && spec->join_group->has_joined;
}

static struct inner_session *kept_session(struct gymfs_mounts *views, const struct mount *mount)
{
    return mount->kind == MOUNT_HOME ? &views->home : &views->parent;
}

/* A command that joins directory mode shares none: the first command's are on its run directory. */
static int start_kept(struct gymfs_mounts *views, const struct sandbox_spec *spec,
                      const struct mount *mount)
{
    const struct kept_request request = kept_request_for(spec, views->session, mount->kind);
    struct session *kept = NULL;

    if (mount->is_shared)
        return kept_make_mountpoints_shared(spec, mount, views->session);
    int r =
        has_joined(spec) ? kept_start_unused(&request, &kept) : kept_start_first(&request, &kept);
    if (r < 0)
        return r;
    inner_session_begin(kept_session(views, mount), kept, mount->target);
    return kept_make_mountpoints(spec, mount, kept);
}

int gymfs_mounts_keep(struct gymfs_mounts *views, const struct sandbox_spec *spec)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        int r = is_kept(mount) && is_walled(spec->mode) ? start_kept(views, spec, mount) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int start_daemon(struct gymfs_mounts *views, const struct sandbox_spec *spec,
                        const struct session *session, const struct mount *mount, int fuse_fd)
{
    const struct gymfs_options flags = {has_own_mounts(&spec->engine), is_kept(mount)};
    int pidfd = gymfs_spawn(session, fuse_fd, flags);

    if (pidfd < 0)
        return pidfd;
    struct view_daemon *daemon = xzalloc(sizeof *daemon);
    *daemon =
        (struct view_daemon){pidfd, mount->kind, mount->kind != MOUNT_OVERLAY && !has_joined(spec)};
    vec_push(&views->daemons, daemon);
    return gymfs_mounts_watch(views, pidfd);
}

/* Takes `fd` over. */
static int add_upper(struct gymfs_mounts *views, const struct mount *mount, int fd)
{
    if (fd < 0)
        return fail_errno(fd, "cannot keep what is written to %s", mount->target);
    struct view_upper *upper = xzalloc(sizeof *upper);
    *upper = (struct view_upper){mount, fd};
    vec_push(&views->uppers, upper);
    return 0;
}

static int keep_layer(struct gymfs_mounts *views, const struct sandbox_spec *spec,
                      const struct mount *mount, struct session *layer)
{
    AUTO_CLOSE int upper = open_beneath(layer->dir_fd, "upper", O_PATH | O_DIRECTORY, 0);
    int r = upper < 0 ? 0 : kept_overlay_fill(spec, mount, upper);

    if (r > 0)
        r = kept_rescan(layer);
    return r < 0 ? r : add_upper(views, mount, take_fd(&upper));
}

/* Its session lies in the run directory, and goes with that. */
static int serve_overlay(struct gymfs_mounts *views, const struct sandbox_spec *spec,
                         const struct mount *mount, int fuse_fd)
{
    AUTO_FREE char *rundir = rundir_locate(views->session);
    AUTO_FREE char *dir = xasprintf("%s/layer-%zu", rundir, views->daemons.count);
    struct settings settings = {.limits.max[LIMIT_DISK] = spec->tmpfs_size};
    AUTO_SESSION struct session *layer = NULL;
    int r = session_start(dir, mount->source, &settings, &layer);

    if (r == 0 && kept_overlay_is_wanted(spec, mount))
        r = keep_layer(views, spec, mount, layer);
    return r < 0 ? r : start_daemon(views, spec, layer, mount, fuse_fd);
}

int gymfs_mounts_serve(struct gymfs_mounts *views, const struct sandbox_spec *spec,
                       const struct mount *mount, int fuse_fd)
{
    if (mount->kind == MOUNT_VIEW)
        return start_daemon(views, spec, views->session, mount, fuse_fd);
    if (mount->kind == MOUNT_OVERLAY && spec->mode == MODE_PROCESS)
        return add_upper(views, mount, checked(fcntl(fuse_fd, F_DUPFD_CLOEXEC, 0)));
    if (mount->kind == MOUNT_OVERLAY)
        return serve_overlay(views, spec, mount, fuse_fd);
    if (is_kept(mount))
        return start_daemon(views, spec, kept_session(views, mount)->session, mount, fuse_fd);
    int r = gitdir_session_start(views->session, mount->source, &views->git);
    return r < 0 ? r : start_daemon(views, spec, views->git.session, mount, fuse_fd);
}

bool gymfs_mounts_have_new_one(const struct gymfs_mounts *views)
{
    VEC_EACH (const struct view_daemon *, daemon, &views->daemons) {
        if (daemon->kind == MOUNT_VIEW)
            return true;
    }
    return false;
}

static void end_kept(const struct gymfs_mounts *views, struct inner_session *kept, bool serve_on)
{
    if (kept->session && !serve_on)
        kept_trim_journal(kept->session);
    inner_session_end(views->session, kept);
}

int gymfs_mounts_end(struct gymfs_mounts *views, bool serve_on)
{
    int result = 0;

    VEC_EACH (struct view_daemon *, daemon, &views->daemons) {
        int r = serve_on && daemon->serves_joiners ? 0 : gymfs_reap(daemon->pidfd);
        result = result < 0 ? result : r;
        close_fd(&daemon->pidfd);
    }
    vec_free_items(&views->daemons);
    close_fd(&views->exits);
    inner_session_end(views->session, &views->git);
    end_kept(views, &views->home, serve_on);
    end_kept(views, &views->parent, serve_on);
    return result;
}

int gymfs_mounts_save_overlays(struct gymfs_mounts *views, const struct sandbox_spec *spec)
{
    int result = 0;

    VEC_EACH (struct view_upper *, upper, &views->uppers) {
        int r = kept_overlay_save(spec, upper->mount, upper->fd);
        result = result < 0 ? result : r;
        close_fd(&upper->fd);
    }
    vec_free_items(&views->uppers);
    return result;
}
