#define FUSE_USE_VERSION 314

#include "run/sandbox/gymfs_mounts.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/gymfs_spawn.h"
#include "run/sandbox/join_group.h"
#include "run/sandbox/kept_overlay.h"
#include "run/sandbox/kept_session.h"
#include "run/sandbox/rundir.h"

#include <fcntl.h>
#include <fuse.h>
#include <sys/epoll.h>

int views_open_device(void)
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

int views_mount(const struct plan *plan, const struct session *session, size_t number,
                struct view_site site)
{
    AUTO_FREE char *source = xasprintf("fsname=%s", session->dir);
    AUTO_FREE char *options = NULL;
    AUTO_CLOSE int device = views_open_device();

    if (device < 0)
        return device;
    fuse_opt_add_opt(&options, "default_permissions,subtype=gymfs");
    fuse_opt_add_opt_escaped(&options, source);
    if (plan->read_only && is_view(plan->mounts.items[number]))
        fuse_opt_add_opt(&options, "ro");
    if (site.allow_other)
        fuse_opt_add_opt(&options, "allow_other");
    AUTO_CLOSE int fuse_fd = fuse_open_channel(site.place, options);
    if (fuse_fd < 0)
        return fail(-EPERM,
                    "cannot mount the view on %s. The mode %s needs a set-uid fusermount3 "
                    "(package fuse3), and in a container CAP_SYS_ADMIN; `gym doctor` checks this "
                    "machine.",
                    site.place, mode_name(plan->mode));
    return channel_send_mounted(site.channel, number, fuse_fd);
}

bool views_daemon_is_gone(int error)
{
    return error == -ENOTCONN || error == -ECONNABORTED;
}

int views_enter(const char *dir)
{
    int r = checked(chdir(dir));

    if (r == 0 || views_daemon_is_gone(r))
        return r;
    return fail_errno(r, "cannot enter %s in the session's view (-C starts elsewhere)", dir);
}

int views_begin(struct views *views, const struct session *session)
{
    *views = (struct views){.session = session, .exits = checked(epoll_create1(EPOLL_CLOEXEC))};
    return views->exits < 0 ? views->exits : 0;
}

int views_watch(const struct views *views, int pidfd)
{
    struct epoll_event readable = {.events = EPOLLIN};
    int r = pidfd < 0 ? 0 : checked(epoll_ctl(views->exits, EPOLL_CTL_ADD, pidfd, &readable));

    return r < 0 ? fail_errno(r, "cannot watch gymfs") : 0;
}

static bool has_joined(const struct plan *plan)
{
    return plan->company && plan->company->has_joined;
}

static struct inner_session *kept_session(struct views *views, const struct mount *mount)
{
    return mount->kind == MOUNT_HOME ? &views->home : &views->parent;
}

/* A command that joins directory mode shares none: the first command's are on its stage. */
static int start_kept(struct views *views, const struct plan *plan, const struct mount *mount)
{
    const struct kept_request request = kept_request_for(plan, views->session, mount->kind);
    struct session *kept = NULL;

    if (mount->is_shared)
        return kept_furnish_shared(plan, mount, views->session);
    int r =
        has_joined(plan) ? kept_start_spare(&request, &kept) : kept_start_first(&request, &kept);
    if (r < 0)
        return r;
    inner_session_begin(kept_session(views, mount), kept, mount->target);
    return kept_furnish(plan, mount, kept);
}

int views_keep(struct views *views, const struct plan *plan)
{
    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        int r = is_kept(mount) && is_walled(plan->mode) ? start_kept(views, plan, mount) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int start_daemon(struct views *views, const struct plan *plan, const struct session *session,
                        const struct mount *mount, int fuse_fd)
{
    const struct daemon_flags flags = {has_own_mounts(&plan->engine), is_kept(mount)};
    int pidfd = daemon_start(session, fuse_fd, flags);

    if (pidfd < 0)
        return pidfd;
    struct view_daemon *daemon = xzalloc(sizeof *daemon);
    *daemon =
        (struct view_daemon){pidfd, mount->kind, mount->kind != MOUNT_OVERLAY && !has_joined(plan)};
    vec_push(&views->daemons, daemon);
    return views_watch(views, pidfd);
}

/* Takes `fd` over. */
static int add_upper(struct views *views, const struct mount *mount, int fd)
{
    if (fd < 0)
        return fail_errno(fd, "cannot keep what is written to %s", mount->target);
    struct view_upper *upper = xzalloc(sizeof *upper);
    *upper = (struct view_upper){mount, fd};
    vec_push(&views->uppers, upper);
    return 0;
}

static int keep_layer(struct views *views, const struct plan *plan, const struct mount *mount,
                      struct session *layer)
{
    AUTO_CLOSE int upper = open_beneath(layer->dir_fd, "upper", O_PATH | O_DIRECTORY, 0);
    int r = upper < 0 ? 0 : kept_overlay_fill(plan, mount, upper);

    if (r > 0)
        r = kept_adopt(layer);
    return r < 0 ? r : add_upper(views, mount, take_fd(&upper));
}

/* Its session lies in the stage, and goes with that. */
static int serve_overlay(struct views *views, const struct plan *plan, const struct mount *mount,
                         int fuse_fd)
{
    AUTO_FREE char *stage = stage_locate(views->session);
    AUTO_FREE char *dir = xasprintf("%s/layer-%zu", stage, views->daemons.count);
    struct settings settings = {.limits.max[LIMIT_DISK] = plan->scratch_size};
    AUTO_SESSION struct session *layer = NULL;
    int r = session_start(dir, mount->source, &settings, &layer);

    if (r == 0 && kept_overlay_is_wanted(plan, mount))
        r = keep_layer(views, plan, mount, layer);
    return r < 0 ? r : start_daemon(views, plan, layer, mount, fuse_fd);
}

int views_serve(struct views *views, const struct plan *plan, const struct mount *mount,
                int fuse_fd)
{
    if (mount->kind == MOUNT_VIEW)
        return start_daemon(views, plan, views->session, mount, fuse_fd);
    if (mount->kind == MOUNT_OVERLAY && plan->mode == MODE_PROCESS)
        return add_upper(views, mount, checked(fcntl(fuse_fd, F_DUPFD_CLOEXEC, 0)));
    if (mount->kind == MOUNT_OVERLAY)
        return serve_overlay(views, plan, mount, fuse_fd);
    if (is_kept(mount))
        return start_daemon(views, plan, kept_session(views, mount)->session, mount, fuse_fd);
    int r = git_session_start(views->session, mount->source, &views->git);
    return r < 0 ? r : start_daemon(views, plan, views->git.session, mount, fuse_fd);
}

bool views_have_new_one(const struct views *views)
{
    VEC_EACH (const struct view_daemon *, daemon, &views->daemons) {
        if (daemon->kind == MOUNT_VIEW)
            return true;
    }
    return false;
}

static void end_kept(const struct views *views, struct inner_session *kept, bool serve_on)
{
    if (kept->session && !serve_on)
        kept_rest(kept->session);
    inner_session_end(views->session, kept);
}

int views_end(struct views *views, bool serve_on)
{
    int result = 0;

    VEC_EACH (struct view_daemon *, daemon, &views->daemons) {
        int r = serve_on && daemon->serves_guests ? 0 : daemon_finish(daemon->pidfd);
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

int views_save_overlays(struct views *views, const struct plan *plan)
{
    int result = 0;

    VEC_EACH (struct view_upper *, upper, &views->uppers) {
        int r = kept_overlay_save(plan, upper->mount, upper->fd);
        result = result < 0 ? result : r;
        close_fd(&upper->fd);
    }
    vec_free_items(&views->uppers);
    return result;
}
