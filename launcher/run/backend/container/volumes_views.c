/*
 * Rootless Podman keeps a user and a mount namespace from one call to the next, and sees the host's
 * later mounts only where / is shared. So its views are mounted in those namespaces. There they can
 * also admit the container's runtime, which is not the user, without `user_allow_other`.
 */
#include "run/backend/container/volumes.h"

#include "lib/file.h"
#include "lib/log.h"
#include "run/backend/container/engine.h"
#include "run/sandbox/gymfs_mounts.h"

#include <sched.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

static int mount_each(const struct sandbox_spec *spec, const struct session *session,
                      const struct rundir *rundir, int channel)
{
    bool allow_other = has_own_mounts(&spec->engine) || engine_is_rootful(&spec->engine);

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (!needs_gymfs(mount) || is_overlaid(spec, mount))
            continue;
        AUTO_FREE char *place = volume_place(rundir, mount_at);
        int r = gymfs_mount_view(spec, session, mount_at,
                                 (struct view_site){place, allow_other, channel});
        if (r < 0)
            return r;
    }
    return 0;
}

static int enter_namespaces_of(int lodger)
{
    char number[16] = "";

    if (read(lodger, number, sizeof number - 1) <= 0)
        return -ECHILD;
    AUTO_CLOSE int pidfd = checked(pidfd_open((pid_t)strtol(number, NULL, 10), 0));
    return pidfd < 0 ? pidfd : checked(setns(pidfd, CLONE_NEWUSER | CLONE_NEWNS));
}

/* A shell in those namespaces gives its process id, and stays until its input ends. */
static int enter_podman(const struct engine *engine)
{
    static const char *const lodge[] = {"unshare", "/bin/sh", "-c", "echo $$; read line", NULL};
    AUTO_CLOSE int complaints = memory_file(NULL, 0);
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(negative_errno(), "cannot call podman");
    pid_t podman = engine_start(engine, lodge, (int[]){ends[1], ends[1], complaints});
    close(ends[1]);
    int r = podman < 0 ? podman : enter_namespaces_of(ends[0]);
    close(ends[0]);
    if (podman > 0)
        waitpid(podman, NULL, 0);
    if (r != -ECHILD)
        return r < 0 ? fail_errno(r, "cannot enter Podman's namespaces") : 0;
    AUTO_FREE char *said = engine_stderr(complaints);
    return fail(r, "`podman unshare` fails:\n%s", said);
}

int volumes_mount_views(const struct sandbox_spec *spec, const struct session *session,
                        const struct rundir *rundir, int channel)
{
    int status = 0;

    if (!has_own_mounts(&spec->engine))
        return mount_each(spec, session, rundir, channel);
    pid_t child = checked(fork());
    if (child == 0)
        _exit(enter_podman(&spec->engine) < 0 || mount_each(spec, session, rundir, channel) < 0);
    if (child < 0)
        return fail_errno(child, "cannot mount the view");
    return waitpid(child, &status, 0) == child && status == 0 ? 0 : -EIO;
}

/* Removing a folder detaches what other namespaces have mounted on it. */
void volumes_unmount_views(const struct sandbox_spec *spec, const struct rundir *rundir)
{
    rundir_unmount(rundir);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        AUTO_FREE char *place = volume_place(rundir, mount_at);
        if (needs_gymfs(mount))
            rmdir(place);
    }
}
