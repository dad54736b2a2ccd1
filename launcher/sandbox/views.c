#include "sandbox/views.h"

#include "base/alloc.h"
#include "base/log.h"
#include "sandbox/daemon.h"
#include "sandbox/outer_git.h"
#include "sandbox/stage.h"

#include <fcntl.h>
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

static int start_daemon(struct views *views, const struct session *session, int fuse_fd)
{
    struct epoll_event readable = {.events = EPOLLIN};
    int pidfd = daemon_start(session, fuse_fd);

    if (pidfd < 0)
        return pidfd;
    int *kept = xzalloc(sizeof *kept);
    *kept = pidfd;
    vec_push(&views->daemons, kept);
    int r = checked(epoll_ctl(views->exits, EPOLL_CTL_ADD, pidfd, &readable));
    return r < 0 ? fail_errno(r, "cannot watch gymfs") : 0;
}

/* Its session lies in the stage, and goes with that. */
static int serve_throwaway(struct views *views, const struct plan *plan, const char *source,
                           int fuse_fd)
{
    AUTO_FREE char *stage = stage_locate(views->session);
    AUTO_FREE char *dir = xasprintf("%s/layer-%zu", stage, views->daemons.count);
    struct settings settings = {.limits.max[LIMIT_DISK] = plan->scratch_size};
    AUTO_SESSION struct session *layer = NULL;
    int r = session_start(dir, source, &settings, &layer);

    return r < 0 ? r : start_daemon(views, layer, fuse_fd);
}

int views_serve(struct views *views, const struct plan *plan, const struct mount *mount,
                int fuse_fd)
{
    if (mount->kind == MOUNT_VIEW)
        return start_daemon(views, views->session, fuse_fd);
    if (mount->kind == MOUNT_THROWAWAY)
        return serve_throwaway(views, plan, mount->source, fuse_fd);
    int r = outer_git_start(views->session, mount->source, &views->git);
    return r < 0 ? r : start_daemon(views, views->git.session, fuse_fd);
}

int views_end(struct views *views)
{
    int result = 0;

    VEC_EACH (int *, pidfd, &views->daemons) {
        int r = daemon_finish(*pidfd);
        result = result < 0 ? result : r;
        close_fd(pidfd);
    }
    vec_free_items(&views->daemons);
    close_fd(&views->exits);
    outer_git_end(views->session, &views->git);
    return result;
}
