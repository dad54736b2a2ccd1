#include "run/sandbox/join_group.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/backend/directory/fake_root.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/gymfs_spawn.h"
#include "run/sandbox/join_sandbox.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    RETRY_MS = 5,
    QUIET_WAIT_MS = 5000,
    LOCK_TIMEOUT_MS = 3000,
};

static const enum handle DAEMON_HANDLES[] = {
    [MOUNT_VIEW] = HANDLE_DAEMON,
    [MOUNT_GIT_VIEW] = HANDLE_GIT_DAEMON,
    [MOUNT_HOME] = HANDLE_HOME_DAEMON,
    [MOUNT_PARENT] = HANDLE_PARENT_DAEMON,
};

void join_group_init(struct join_group *join_group)
{
    *join_group = (struct join_group){.shared_config = allocated(json_object()),
                                      .join_lock = -1,
                                      .join_server = -1,
                                      .handles = handles_none()};
}

/* Not by closing it: gym's children have copies of the descriptor. */
static void pass_gate(const struct join_group *join_group)
{
    flock(join_group->join_lock, LOCK_UN);
}

void join_group_clear(struct join_group *join_group)
{
    if (!join_group->shared_config)
        return;
    pass_gate(join_group);
    close_fd(&join_group->join_lock);
    close_fd(&join_group->join_server);
    handles_close(&join_group->handles);
    json_decref(TAKE_PTR(join_group->shared_config));
}

/* Where a file system has no such locks, the session's own lock still keeps its work safe. */
static int await_gate(int join_lock, const char *dir)
{
    AUTO_FREE char *what = xasprintf("to start or end in %s", path_basename(dir));

    return lock_await(join_lock, QUIET_WAIT_MS, what) == -EINTR ? -EINTR : 0;
}

/* The command before may have removed the session, and the join lock with it. */
int join_group_lock(struct join_group *join_group, const char *dir)
{
    for (struct stat st;; close_fd(&join_group->join_lock)) {
        int r = make_dirs(dir, 0700);
        if (r < 0)
            return r;
        join_group->join_lock = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (join_group->join_lock == -ENOENT)
            continue;
        r = join_group->join_lock < 0 ? join_group->join_lock
                                      : await_gate(join_group->join_lock, dir);
        if (r < 0 || fstat(join_group->join_lock, &st) < 0 || st.st_nlink > 0)
            return r;
    }
}

/* All who join share the file's position, so none relies on it. */
static json_t *read_terms(int fd)
{
    struct stat st;

    if (fstat(fd, &st) < 0)
        return NULL;
    AUTO_FREE char *text = xzalloc((size_t)st.st_size + 1);
    return pread_full(fd, text, (size_t)st.st_size, 0) < 0 ? NULL : json_loads(text, 0, NULL);
}

static int write_terms(const json_t *shared_config)
{
    AUTO_FREE char *text = allocated(json_dumps(shared_config, JSON_COMPACT));

    return memory_file(text, strlen(text));
}

int join_group_enter(struct join_group *join_group)
{
    AUTO_CLOSE int join_server = join_server_connect(join_group->session);
    struct message first;

    if (join_server < 0)
        return join_server;
    if (!channel_receive(join_server, &first))
        return -ECONNREFUSED;
    if (first.kind != MESSAGE_HANDLE)
        return -EPERM;
    AUTO_CLOSE int file = first.fd;
    json_t *shared_config = read_terms(file);
    if (!shared_config)
        return -EPROTO;
    json_decref(join_group->shared_config);
    join_group->shared_config = shared_config;
    join_group->join_server = take_fd(&join_server);
    join_group->has_joined = join_group->awaits_handles = true;
    pass_gate(join_group);
    return 0;
}

void join_group_take_handles(struct join_group *join_group)
{
    for (struct message message; join_group->awaits_handles;) {
        join_group->awaits_handles = channel_receive(join_group->join_server, &message) &&
                                     message.kind == MESSAGE_HANDLE && message.mount < HANDLES;
        if (join_group->awaits_handles)
            join_group->handles.fds[message.mount] = message.fd;
    }
}

int join_group_watch(struct join_group *join_group, const struct gymfs_mounts *views)
{
    if (!join_group || !join_group->has_joined)
        return 0;
    join_group_take_handles(join_group);
    int r = 0;
    for (size_t i = HANDLE_DAEMON; r == 0 && i < HANDLES; i++)
        r = gymfs_mounts_watch(views, join_group->handles.fds[i]);
    return r;
}

static const char *staged_term(const struct mount *view)
{
    return view->kind == MOUNT_VIEW ? SHARED_RUNDIR_VIEW : SHARED_RUNDIR_GIT_VIEW;
}

char *join_group_view_on_host(const struct join_group *join_group, const struct mount *mount)
{
    if (!join_group || !is_view(mount))
        return NULL;
    char *staged = json_get_text(join_group->shared_config, staged_term(mount));
    return staged || mount->kind != MOUNT_VIEW
               ? staged
               : json_get_text(join_group->shared_config, SHARED_MOUNTED_VIEW);
}

static void state_staged_views(const struct join_group *join_group, const struct sandbox_spec *spec)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        AUTO_FREE char *place =
            is_view(mount) ? fake_root_path(spec, join_group->session, mount->target) : NULL;
        if (place)
            json_set_text(join_group->shared_config, staged_term(mount), place);
    }
}

static void start_join_server(struct join_group *join_group, struct handles *handles,
                              int keepalive_fd)
{
    int r = handles->fds[HANDLE_SHARED_CONFIG] = write_terms(join_group->shared_config);

    if (r >= 0)
        r = join_group->join_server = join_server_start(join_group->session, handles, keepalive_fd,
                                                        &join_group->join_server_pid);
    if (r < 0)
        log_warning("no other command can join this session: %s", strerror(-r));
    pass_gate(join_group);
}

void join_group_announce(struct join_group *join_group)
{
    AUTO_HANDLES struct handles handles = handles_none();

    start_join_server(join_group, &handles, -1);
}

void join_group_open(struct join_group *join_group, const struct sandbox_spec *spec, pid_t init,
                     const struct gymfs_mounts *views, const struct gateway *gateway)
{
    AUTO_HANDLES struct handles handles = handles_none();

    if (!join_group || !is_joinable(spec->mode))
        return;
    if (join_group->has_joined) {
        channel_send(join_group->join_server, MESSAGE_READY, 0);
        return;
    }
    if (spec->mode == MODE_PROCESS)
        join_sandbox_share(spec, init, &handles, join_group->shared_config);
    else
        state_staged_views(join_group, spec);
    VEC_EACH (const struct view_daemon *, daemon, &views->daemons) {
        if (daemon->serves_joiners)
            handles.fds[DAEMON_HANDLES[daemon->kind]] = fcntl(daemon->pidfd, F_DUPFD_CLOEXEC, 0);
    }
    start_join_server(join_group, &handles, gateway->pid ? gateway->keepalive_fd : -1);
}

/* What a killed first command has forked holds the lock for a moment longer. */
static int take_over(struct join_group *join_group)
{
    int r = 0;

    for (size_t i = 0; i < HANDLE_DAEMON; i++)
        close_fd(&join_group->handles.fds[i]);
    for (size_t i = HANDLE_DAEMON; i < HANDLES; i++) {
        if (join_group->handles.fds[i] >= 0)
            gymfs_wait(join_group->handles.fds[i]);
    }
    if (json_object_get(join_group->shared_config, SHARED_MOUNTED_VIEW))
        return 0;
    for (int waited = 0; (r = session_lock(join_group->session)) == -EBUSY; waited += RETRY_MS) {
        if (waited >= LOCK_TIMEOUT_MS)
            break;
        usleep(RETRY_MS * 1000);
    }
    return r;
}

/* Without the join server's word, others may be at work: nothing may then be ended or removed. */
static enum message_kind take_leave(struct join_group *join_group)
{
    struct message answer;

    join_group_take_handles(join_group);
    channel_send(join_group->join_server, MESSAGE_END, 0);
    if (!channel_receive(join_group->join_server, &answer))
        return MESSAGE_OTHERS_REMAIN;
    if (answer.kind == MESSAGE_OTHERS_REMAIN)
        return answer.kind;
    if (!join_group->has_joined)
        waitpid(join_group->join_server_pid, NULL, 0);
    int r = join_group->has_joined ? take_over(join_group) : 0;
    if (r == 0)
        join_server_remove_socket(join_group->session);
    /* A merge may have got the lock first, and the summary waits for that anyway. */
    return r == 0 || r == -EBUSY ? answer.kind : MESSAGE_OTHERS_REMAIN;
}

bool join_group_leave(struct join_group *join_group)
{
    if (!join_group || join_group->join_server < 0)
        return join_group && join_group->others_remain;
    enum message_kind standing = await_gate(join_group->join_lock, join_group->session->dir) < 0
                                     ? MESSAGE_OTHERS_REMAIN
                                     : take_leave(join_group);
    close_fd(&join_group->join_server);
    join_group->others_remain = standing == MESSAGE_OTHERS_REMAIN;
    join_group->was_shared = standing != MESSAGE_ALONE || join_group->has_joined;
    if (join_group->others_remain)
        close_fd(&join_group->session->lock_fd);
    return join_group->others_remain;
}
