#include "run/sandbox/join/join_group.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/socket.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/join/join_sandbox.h"
#include "session/session.h"

#include <assert.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    RETRY_MS = 5,
    QUIET_WAIT_MS = 5000,
    LOCK_TIMEOUT_MS = 3000,
};

static const enum join_handle DAEMON_HANDLES[] = {
    [MOUNT_VIEW] = HANDLE_DAEMON,
    [MOUNT_GIT_VIEW] = HANDLE_GIT_DAEMON,
    [MOUNT_HOME] = HANDLE_HOME_DAEMON,
    [MOUNT_PARENT] = HANDLE_PARENT_DAEMON,
};

void join_group_init(struct join_group *group)
{
    *group = (struct join_group){.shared_config = allocated(json_object()),
                                 .lock = -1,
                                 .server = -1,
                                 .handles = join_handles_none()};
}

/* Closing the descriptor would not do, because gym's children have copies of it. */
static void release_join_lock(const struct join_group *group)
{
    flock(group->lock, LOCK_UN);
}

void join_group_clear(struct join_group *group)
{
    if (!group->shared_config)
        return;
    release_join_lock(group);
    close_fd(&group->lock);
    close_fd(&group->server);
    join_handles_close(&group->handles);
    json_decref(TAKE_PTR(group->shared_config));
}

/* Where a file system has no such locks, the session's own lock still keeps its work safe. */
static int await_join_lock(int lock, const char *dir)
{
    AUTO_FREE char *what = xasprintf("to start or end in %s", path_basename(dir));

    return lock_await(lock, QUIET_WAIT_MS, what) == -EINTR ? -EINTR : 0;
}

/* The command before may have removed the session, and the join lock with it. */
int join_group_lock(struct join_group *group, const char *dir)
{
    for (struct stat st;; close_fd(&group->lock)) {
        int r = make_dirs(dir, 0700);
        if (r < 0)
            return r;
        group->lock = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (group->lock == -ENOENT)
            continue;
        if (group->lock < 0)
            return group->lock;
        r = await_join_lock(group->lock, dir);
        if (r < 0 || fstat(group->lock, &st) < 0 || st.st_nlink > 0)
            return r;
    }
}

int join_group_enter(struct join_group *group)
{
    AUTO_CLOSE int server = socket_connect_in(group->session->dir_fd, JOIN_SOCKET, SOCK_SEQPACKET);
    struct message first;

    if (server < 0)
        return server;
    if (!channel_receive(server, &first))
        return -ECONNREFUSED;
    if (first.kind != MESSAGE_HANDLE)
        return -EPERM;
    AUTO_CLOSE int file = first.fd;
    /* All who join share the descriptor's position, so each opens the file anew. */
    json_t *shared_config = json_load_file(fd_path(file).text, 0, NULL);
    if (!shared_config)
        return -EPROTO;
    json_decref(group->shared_config);
    group->shared_config = shared_config;
    group->server = take_fd(&server);
    group->has_joined = group->awaits_handles = true;
    release_join_lock(group);
    return 0;
}

void join_group_take_handles(struct join_group *group)
{
    for (struct message message; group->awaits_handles;) {
        group->awaits_handles = channel_receive(group->server, &message) &&
                                message.kind == MESSAGE_HANDLE && message.mount < HANDLES;
        if (group->awaits_handles)
            group->handles.fds[message.mount] = message.fd;
    }
}

static void start_join_server(struct join_group *group, struct join_handles *handles,
                              int keepalive_fd)
{
    AUTO_FREE char *text = allocated(json_dumps(group->shared_config, JSON_COMPACT));
    int file = memory_file(text, strlen(text));

    handles->fds[HANDLE_SHARED_CONFIG] = file;
    group->server =
        file < 0 ? file
                 : join_server_start(group->session, handles, keepalive_fd, &group->server_pid);
    if (group->server < 0)
        log_warning("no other command can join this session: %s", strerror(-group->server));
    release_join_lock(group);
}

void join_group_announce(struct join_group *group)
{
    AUTO_JOIN_HANDLES struct join_handles handles = join_handles_none();

    assert(!group->has_joined);
    start_join_server(group, &handles, -1);
}

void join_group_open(struct join_group *group, pid_t init, const struct gymfs_mounts *views,
                     const struct gateway *gateway)
{
    AUTO_JOIN_HANDLES struct join_handles handles = join_handles_none();

    if (!views->spec->caps.joinable)
        return;
    if (group->has_joined) {
        channel_send(group->server, MESSAGE_READY, 0);
        return;
    }
    if (views->spec->caps.own_root)
        join_sandbox_share(views->spec, init, &handles, group->shared_config);
    VEC_EACH (const struct view_daemon *, daemon, &views->daemons) {
        if (daemon->serves_joiners)
            handles.fds[DAEMON_HANDLES[daemon->kind]] = fcntl(daemon->pidfd, F_DUPFD_CLOEXEC, 0);
    }
    start_join_server(group, &handles, gateway->pid ? gateway->keepalive_fd : -1);
}

/* Takes the session's lock, which the children of a killed first command hold a moment longer. */
static int inherit_session(struct join_group *group)
{
    for (size_t i = 0; i < HANDLE_DAEMON; i++)
        close_fd(&group->handles.fds[i]);
    for (size_t i = HANDLE_DAEMON; i < HANDLES; i++) {
        if (group->handles.fds[i] >= 0)
            gymfs_wait(group->handles.fds[i]);
    }
    if (json_object_get(group->shared_config, SHARED_MOUNTED_VIEW))
        return 0;
    for (int waited = 0;; waited += RETRY_MS) {
        int r = session_lock(group->session);
        if (r != -EBUSY || waited >= LOCK_TIMEOUT_MS)
            return r;
        usleep(RETRY_MS * 1000);
    }
}

/* Without the join server's answer, others may be at work, so nothing may be ended or removed. */
static enum message_kind tell_server_of_leaving(struct join_group *group)
{
    struct message answer;

    join_group_take_handles(group);
    channel_send(group->server, MESSAGE_END, 0);
    if (!channel_receive(group->server, &answer))
        return MESSAGE_OTHERS_REMAIN;
    if (answer.kind == MESSAGE_OTHERS_REMAIN)
        return answer.kind;
    if (!group->has_joined)
        waitpid(group->server_pid, NULL, 0);
    int r = group->has_joined ? inherit_session(group) : 0;
    if (r == 0)
        unlinkat(group->session->dir_fd, JOIN_SOCKET, 0);
    /* A merge may have got the lock first, and the summary waits for that anyway. */
    return r == 0 || r == -EBUSY ? answer.kind : MESSAGE_OTHERS_REMAIN;
}

bool join_group_leave(struct join_group *group)
{
    if (group->server < 0)
        return group->others_remain;
    enum message_kind answer = await_join_lock(group->lock, group->session->dir) < 0
                                   ? MESSAGE_OTHERS_REMAIN
                                   : tell_server_of_leaving(group);
    close_fd(&group->server);
    group->others_remain = answer == MESSAGE_OTHERS_REMAIN;
    group->was_shared = answer != MESSAGE_ALONE || group->has_joined;
    if (group->others_remain)
        close_fd(&group->session->lock_fd);
    return group->others_remain;
}
