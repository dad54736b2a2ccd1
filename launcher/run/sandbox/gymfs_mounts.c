#include "run/sandbox/gymfs_mounts.h"

#include "config/settings.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "run/sandbox/kept/kept.h"
#include "session/event_log.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

enum {
    EXIT_TIMEOUT_MS = 2000,
    UNLOCK_TIMEOUT_MS = 3000,
    RETRY_MS = 5,
};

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

static void inner_session_begin(struct inner_session *inner, struct session *started,
                                const char *path)
{
    AUTO_JSON json_t *hits = event_log_read(started, "quota");

    *inner = (struct inner_session){started, path, json_array_size(hits)};
}

/* Copies this run's quota hits to the log of the run's own `session`, for the summary. */
static void inner_session_end(const struct session *session, struct inner_session *inner,
                              bool trims_journal)
{
    if (!inner->session)
        return;
    if (trims_journal)
        kept_trim_journal(inner->session);
    AUTO_JSON json_t *hits = event_log_read(inner->session, "quota");
    for (size_t i = inner->earlier_quota_hits; i < json_array_size(hits); i++) {
        json_t *hit = json_array_get(hits, i);
        AUTO_FREE char *inside = json_get_text(hit, "path");
        AUTO_FREE char *path = kept_path_outside(inner->path, inside ?: "");
        json_set_text(hit, "path", path);
        event_log_add(session, "quota", hit);
    }
    session_release(&inner->session);
}

/* The session of a git directory outside the project has the run's limits, counted apart. */
static int start_gitdir_session(struct gymfs_mounts *views, const char *common_dir)
{
    const struct session *session = views->session;
    AUTO_FREE char *dir = path_join(session->dir, EXTERNAL_GITDIR_SESSION);
    struct session *started = NULL;
    /* A bare repository can hold its work trees, and so their secrets. */
    struct settings settings = {.limits = session->limits,
                                .hide = session->patterns[PATTERNS_HIDE],
                                .hide_key = session->patterns[PATTERNS_HIDE_KEY],
                                .hide_content = session->patterns[PATTERNS_HIDE_CONTENT],
                                .show = session->patterns[PATTERNS_SHOW]};

    /* Packs are large, and no one file in .git/ is limited either. */
    settings.limits.max[LIMIT_FILE_SIZE] = 0;
    settings.limits.chosen = 0;
    int r = session_start(dir, common_dir, &settings, &started);
    if (r < 0)
        return r;
    inner_session_begin(&views->git, started, common_dir);
    return 0;
}

static struct inner_session *kept_session(struct gymfs_mounts *views, const struct mount *mount)
{
    return mount->kind == MOUNT_HOME ? &views->home : &views->parent;
}

/* A command that joins starts a kept directory of its own, unless it can share the running one. */
static int start_kept(struct gymfs_mounts *views, const struct mount *mount)
{
    const struct kept_request request = kept_request_for(views->spec, views->session, mount->kind);
    struct session *kept = NULL;

    if (mount->is_shared)
        return kept_add_mountpoints(views->spec, mount);
    int r = views->has_joined ? kept_start_numbered(&request, false, &kept)
                              : kept_start_first(&request, &kept);
    if (r < 0)
        return r;
    inner_session_begin(kept_session(views, mount), kept, mount->target);
    if (mount->kind == MOUNT_HOME && !views->has_joined)
        kept_share_parent(views->spec, views->session, kept);
    return kept_make_mountpoints(views->spec, mount, kept);
}

int gymfs_mounts_begin(struct gymfs_mounts *views)
{
    const struct capabilities *caps = &views->spec->caps;

    views->exits = checked(epoll_create1(EPOLL_CLOEXEC));
    if (views->exits < 0)
        return fail_errno(views->exits, "cannot start the sandbox");
    /* The project's parent holds the view, and only in a root of its own can views be nested. */
    VEC_EACH (const struct mount *, mount, &views->spec->mounts) {
        bool is_served =
            mount->kind == MOUNT_HOME ? caps->has_view : is_kept(mount) && caps->own_root;
        int r = is_served ? start_kept(views, mount) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

int gymfs_mounts_watch(const struct gymfs_mounts *views, int pidfd)
{
    struct epoll_event readable = {.events = EPOLLIN};
    int r = pidfd < 0 ? 0 : checked(epoll_ctl(views->exits, EPOLL_CTL_ADD, pidfd, &readable));

    return r < 0 ? fail_errno(r, "cannot watch gymfs") : 0;
}

/* The daemon shares the session's lock, and gets no signal from the terminal. */
static int start_daemon(struct gymfs_mounts *views, const struct session *session,
                        const struct mount *mount, int fuse_fd)
{
    AUTO_FREE char *program = NULL;
    AUTO_OWNED struct strvec argv = {0};
    int r = program_beside("gymfs", &program);

    if (r < 0)
        return r;
    argv_add(&argv, WORDS(program, "serve", "--session-dir", session->dir, "--fuse-fd", "3",
                          "--lock-fd", "4"));
    if (views->user_is_root)
        argv_add(&argv, WORDS("--user-is-root"));
    AUTO_FREE char *command = views->spec->command && mount->kind == MOUNT_VIEW
                                  ? xasprintf("--command=%.500s", views->spec->command)
                                  : NULL;
    if (command)
        argv_add(&argv, WORDS(command));
    /* A kept directory's project is not worth one of the user's few inotify instances. */
    if (is_kept(mount))
        argv_add(&argv, WORDS("--unwatched"));
    pid_t pid = process_start(&(struct spawn_options){
        .argv = WORDS_OF(&argv),
        .fds = {-1, -1, STDERR_FILENO, fuse_fd, session->lock_fd},
        .extra_fds = 2,
        .detached = true,
    });
    int pidfd = pid < 0 ? pid : checked(pidfd_open(pid, 0));
    if (pidfd < 0)
        return fail_errno(pidfd, "cannot start %s", program);
    /* Without a root of its own, HOME's view is full of symlinks to the run directory. */
    bool serves_joiners = !views->has_joined && (is_view(mount) || views->spec->caps.own_root);
    vec_push(&views->daemons, NEW(struct view_daemon, pidfd, mount->kind, serves_joiners));
    return gymfs_mounts_watch(views, pidfd);
}

int gymfs_mounts_serve(struct gymfs_mounts *views, const struct mount *mount, int fd)
{
    if (mount->kind == MOUNT_VIEW)
        return start_daemon(views, views->session, mount, fd);
    if (is_kept(mount))
        return start_daemon(views, kept_session(views, mount)->session, mount, fd);
    int r = start_gitdir_session(views, mount->source);
    if (r < 0)
        return r;
    return start_daemon(views, views->git.session, mount, fd);
}

void gymfs_wait(int pidfd)
{
    struct pollfd exited = {.fd = pidfd, .events = POLLIN};

    /* A daemon exits with its mount, unless it is stopped or the host holds the mount in /proc. */
    if (poll(&exited, 1, EXIT_TIMEOUT_MS) == 0) {
        pidfd_send_signal(pidfd, SIGTERM, NULL, 0);
        pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
    }
    TEMP_FAILURE_RETRY(poll(&exited, 1, -1));
}

void gymfs_await_unlock(const char *dir)
{
    AUTO_CLOSE int fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

    for (int waited = 0; waited < UNLOCK_TIMEOUT_MS && fd >= 0 && session_dir_is_locked(fd);
         waited += RETRY_MS)
        usleep(RETRY_MS * 1000);
}

static int gymfs_reap(int pidfd)
{
    siginfo_t end = {0};

    gymfs_wait(pidfd);
    if (waitid(P_PIDFD, (id_t)pidfd, &end, WEXITED) < 0)
        return fail_errno(negative_errno(), "cannot wait for gymfs");
    if (end.si_code != CLD_EXITED)
        return fail(-EIO, "gymfs, which serves the view, died: %s", strsignal(end.si_status));
    return end.si_status == 0 ? 0 : fail(-EIO, "gymfs could not serve the view");
}

int gymfs_mounts_end(struct gymfs_mounts *views, bool serve_on)
{
    int result = 0;

    VEC_EACH (struct view_daemon *, daemon, &views->daemons) {
        int r = serve_on && daemon->serves_joiners ? 0 : gymfs_reap(daemon->pidfd);
        result = result ?: r;
        close_fd(&daemon->pidfd);
    }
    vec_free_items(&views->daemons);
    close_fd(&views->exits);
    inner_session_end(views->session, &views->git, false);
    inner_session_end(views->session, &views->home, !serve_on);
    inner_session_end(views->session, &views->parent, !serve_on);
    return result;
}
