#include "raiser/raiser.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/held_mount.h"
#include "lib/path.h"
#include "lib/socket.h"
#include "session/control_client.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sched.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/syscall.h>

enum {
    START_TIMEOUT_MS = 10 * 1000,
    RETRY_MS = 5,
};

struct raiser {
    struct held_mount mount;
    const char *mountpoint; /* opened for each call, where the mount cannot be held */
    int session_fd;
    int user_namespace;
    int connection;
    struct view_identity identity;
};

/* On a bind inside the view, a call would be carried out for real. */
static int open_in_view(int view, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)(flags | O_NOFOLLOW | O_CLOEXEC),
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV};

    return (int)syscall(SYS_openat2, view, *path ? path : ".", &how, sizeof how);
}

static int open_parent(int view, const char *path)
{
    AUTO_FREE char *parent = path_dirname(path);

    return open_in_view(view, parent, O_PATH | O_DIRECTORY);
}

/* To set only the mtime raises IN_MODIFY, and to set both times raises IN_ATTRIB. */
static void raise_changes(int view, const struct raiser_call *call)
{
    const struct timespec only_mtime[] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}};
    AUTO_CLOSE int fd = open_in_view(view, call->to, O_PATH);
    struct stat st;

    if (fd < 0)
        return;
    if (call->changes & IN_MODIFY)
        utimensat(fd, "", only_mtime, AT_EMPTY_PATH);
    if (call->changes & IN_ATTRIB)
        utimensat(fd, "", NULL, AT_EMPTY_PATH);
    if (call->changes & IN_CLOSE_WRITE && fstat(fd, &st) == 0 && S_ISREG(st.st_mode)) {
        int written = open(fd_path(fd).text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        close_fd(&written);
    }
}

static void raise_name_event(int view, const struct raiser_call *call)
{
    AUTO_CLOSE int from_dir = call->action == RAISE_CREATION ? -1 : open_parent(view, call->from);
    AUTO_CLOSE int to_dir = call->action == RAISE_REMOVAL ? -1 : open_parent(view, call->to);
    const char *from = path_basename(call->from);
    const char *to = path_basename(call->to);
    struct stat st;

    if (call->action == RAISE_REMOVAL)
        unlinkat(from_dir, from, call->is_dir ? AT_REMOVEDIR : 0);
    else if (call->action == RAISE_RENAME)
        renameat(from_dir, from, to_dir, to);
    else if (call->is_dir)
        mkdirat(to_dir, to, 0700);
    else
        mknodat(to_dir, to, S_IFREG | 0600, 0);
    /* Until its name is looked up again, getcwd() in the real directory would fail. */
    if (call->action == RAISE_RENAME && call->is_dir)
        fstatat(to_dir, to, &st, AT_SYMLINK_NOFOLLOW);
}

/* Whatever is mounted there by now must be the daemon's view, or a call would be carried out. */
static int open_mountpoint(const struct raiser *raiser)
{
    AUTO_CLOSE int view = open(raiser->mountpoint, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct view_identity found = {0};

    if (view < 0 || ioctl(view, VIEW_IOC_IDENTITY, &found) < 0 ||
        found.caller != raiser->identity.caller || found.daemon != raiser->identity.daemon)
        return -ENOTCONN;
    return take_fd(&view);
}

/* A mount that is not held is not touched yet. It was made in this PID namespace. */
static uint32_t own_number(const struct raiser *raiser)
{
    struct view_identity found = {0};

    if (raiser->mount.fd < 0)
        return (uint32_t)gettid();
    AUTO_CLOSE int view = open_in_view(raiser->mount.fd, "", O_RDONLY | O_DIRECTORY);
    ioctl(view, VIEW_IOC_IDENTITY, &found);
    return found.daemon == raiser->identity.daemon ? found.caller : 0;
}

/* The daemon may not be listening yet. */
static int connect_when_ready(const struct raiser *raiser)
{
    int fd = socket_connect_in(raiser->session_fd, CONTROL_NAME, SOCK_STREAM);

    for (int waited = 0; fd == -ECONNREFUSED && waited < START_TIMEOUT_MS; waited += RETRY_MS) {
        struct pollfd end = raiser->mount.end;
        if (poll(&end, 1, RETRY_MS) > 0 && held_mount_has_ended(&raiser->mount))
            break;
        fd = socket_connect_in(raiser->session_fd, CONTROL_NAME, SOCK_STREAM);
    }
    return fd;
}

static bool serve_call(struct raiser *raiser)
{
    struct raiser_call call;

    if (recv(raiser->connection, &call, sizeof call, MSG_WAITALL) != sizeof call)
        return false;
    AUTO_CLOSE int opened = raiser->mount.fd < 0 ? open_mountpoint(raiser) : -1;
    int view = raiser->mount.fd < 0 ? opened : raiser->mount.fd;
    if (view < 0)
        return false;
    if (call.action == RAISE_CHANGES)
        raise_changes(view, &call);
    else
        raise_name_event(view, &call);
    return send(raiser->connection, "", 1, MSG_NOSIGNAL) == 1;
}

/* The daemon answers only its own user namespace on the socket, so that comes before the other. */
static bool connect_to_daemon(struct raiser *raiser)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "raise"));
    AUTO_JSON json_t *reply = NULL;

    raiser->connection = connect_when_ready(raiser);
    close_fd(&raiser->session_fd);
    if (raiser->connection < 0 || control_send(raiser->connection, request) < 0 ||
        control_receive(raiser->connection, &reply) < 0 || !json_object_get(reply, "pid"))
        return false;
    if (raiser->user_namespace >= 0 && setns(raiser->user_namespace, CLONE_NEWUSER) < 0)
        return false;
    raiser->identity.daemon = (uint32_t)json_get_count(reply, "pid");
    uint32_t id = raiser->identity.caller = own_number(raiser);
    return id && send(raiser->connection, &id, sizeof id, MSG_NOSIGNAL) == sizeof id;
}

static void start(struct raiser *raiser, const struct session *session)
{
    /* The session's own descriptor may bear a lock, which must not outlast its owner. */
    AUTO_CLOSE int session_fd = open_beneath(session->dir_fd, "", O_PATH | O_DIRECTORY, 0);

    raiser->session_fd = session_fd;
    if (!held_mount_fork(&raiser->mount, "gym-events", session_fd, raiser->user_namespace))
        return;
    for (bool goes_on = connect_to_daemon(raiser); goes_on;) {
        struct pollfd slots[] = {raiser->mount.end, {.fd = raiser->connection, .events = POLLIN}};
        if (poll(slots, LENGTH(slots), -1) > 0)
            goes_on = slots[0].revents ? !held_mount_has_ended(&raiser->mount) : serve_call(raiser);
    }
    /* An exit would free the memory first, while the daemon and gym wait for the view to go. */
    close_fd(&raiser->mount.fd);
    _exit(EXIT_SUCCESS);
}

void raiser_start_on_host(const struct session *session, const char *mountpoint)
{
    start(&(struct raiser){held_mount_copy(mountpoint), mountpoint, .user_namespace = -1}, session);
}

void raiser_start_for_sandbox(const struct session *session, int view_fd, int user_namespace,
                              pid_t init)
{
    struct raiser raiser = {held_mount_of_sandbox(view_fd, init), .user_namespace = user_namespace};

    if (raiser.mount.fd >= 0)
        start(&raiser, session);
}
