#include "run/sandbox/join/join_server.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/sandbox/channel.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum {
    GATEWAY_TIMEOUT_MS = 3000,
    PAUSE_MS = 20,
};

struct join_server {
    struct join_handles handles;
    int keepalive_fd;
    struct pollfd *slots; /* the listener, then the commands */
    size_t count;
    bool has_admitted;
};

struct join_handles join_handles_none(void)
{
    struct join_handles handles;

    for (size_t i = 0; i < HANDLES; i++)
        handles.fds[i] = -1;
    return handles;
}

void join_handles_close(struct join_handles *handles)
{
    for (size_t i = 0; i < HANDLES; i++)
        close_fd(&handles->fds[i]);
}

static void add_slot(struct join_server *server, int fd)
{
    server->slots = xreallocarray(server->slots, server->count + 1, sizeof *server->slots);
    server->slots[server->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
}

/* The shared user namespace has a number for one group alone. */
static bool may_join(int caller)
{
    struct ucred peer;

    return socket_peer_is_on_host(caller, &peer) && peer.gid == getegid();
}

static bool send_handles(const struct join_handles *handles, int caller)
{
    for (unsigned i = 0; i < HANDLES; i++) {
        const struct message message = {.kind = MESSAGE_HANDLE, .mount = i, .fd = handles->fds[i]};
        if (message.fd >= 0 && channel_post(caller, &message) < 0)
            return false;
    }
    channel_send(caller, MESSAGE_PROCEED, 0);
    return true;
}

static void admit(struct join_server *server)
{
    bool can_admit =
        server->handles.fds[HANDLE_VIEW] >= 0 || server->handles.fds[HANDLE_DAEMON] >= 0;
    AUTO_CLOSE int caller = accept4(server->slots[0].fd, NULL, NULL, SOCK_CLOEXEC);

    /* Out of descriptors, the listener stays readable until a command leaves. */
    if (caller < 0)
        poll(NULL, 0, PAUSE_MS);
    else if (!may_join(caller))
        channel_send(caller, MESSAGE_END, 0);
    else if (send_handles(&server->handles, caller) && can_admit)
        add_slot(server, take_fd(&caller));
}

/* The last command's summary needs all of the gateway's events. */
static void shut_down(struct join_server *server)
{
    close_fd(&server->slots[0].fd);
    join_handles_close(&server->handles);
    if (server->has_admitted && shutdown(server->keepalive_fd, SHUT_WR) == 0)
        poll(&(struct pollfd){.fd = server->keepalive_fd}, 1, GATEWAY_TIMEOUT_MS);
}

/* A command that is killed says nothing, and is gone all the same. */
static void on_command(struct join_server *server, size_t slot)
{
    int command = server->slots[slot].fd;
    struct message message;

    if (channel_receive(command, &message) && message.kind == MESSAGE_READY) {
        server->has_admitted = true;
        return;
    }
    server->slots[slot] = server->slots[--server->count];
    if (server->count > 1) {
        channel_send(command, MESSAGE_OTHERS_REMAIN, 0);
    } else {
        shut_down(server);
        channel_send(command, server->has_admitted ? MESSAGE_LAST : MESSAGE_ALONE, 0);
    }
    close(command);
}

/* Killed commands go first, so that one that leaves learns whether it is the last. */
static size_t next_command(const struct join_server *server)
{
    size_t chosen = 0;

    for (size_t slot = 1; slot < server->count; slot++) {
        if (server->slots[slot].revents & POLLHUP)
            return slot;
        chosen = server->slots[slot].revents ? slot : chosen;
    }
    return chosen;
}

static void serve(struct join_server *server, int listener, int first)
{
    int kept[HANDLES + 3] = {[HANDLES] = server->keepalive_fd, listener, first};

    process_detach_helper("gym-join");
    add_slot(server, listener);
    add_slot(server, first);
    /* The session's lock and the pipes of gym's caller must not wait for this process. */
    memcpy(kept, server->handles.fds, sizeof server->handles.fds);
    close_all_but(0, kept, LENGTH(kept));
    while (server->count > 1) {
        if (poll(server->slots, server->count, -1) <= 0)
            continue;
        size_t slot = next_command(server);
        if (slot > 0)
            on_command(server, slot);
        else
            admit(server);
    }
}

int join_server_start(const struct session *session, const struct join_handles *handles,
                      int keepalive_fd, pid_t *pid)
{
    AUTO_CLOSE int listener =
        socket_listen_in(session->dir_fd, JOIN_SOCKET, SOCK_SEQPACKET | SOCK_NONBLOCK);
    int connection = -1;

    *pid = listener < 0 ? listener : fork_connected(&connection);
    if (*pid == 0) {
        serve(&(struct join_server){.handles = *handles, .keepalive_fd = keepalive_fd}, listener,
              connection);
        _exit(EXIT_SUCCESS);
    }
    return *pid < 0 ? *pid : connection;
}
