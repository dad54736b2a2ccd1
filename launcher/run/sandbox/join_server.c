#include "run/sandbox/join_server.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/sandbox/channel.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define SOCKET_NAME "usher"

enum {
    GATEWAY_TIMEOUT_MS = 3000,
    PAUSE_MS = 20,
};

struct join_server {
    struct handles handles;
    int keepalive_fd;
    struct pollfd *slots; /* the listener, then the commands */
    size_t count;
    bool has_admitted;
};

struct handles handles_none(void)
{
    struct handles handles;

    for (size_t i = 0; i < HANDLES; i++)
        handles.fds[i] = -1;
    return handles;
}

void handles_close(struct handles *handles)
{
    for (size_t i = 0; i < HANDLES; i++)
        close_fd(&handles->fds[i]);
}

static void add_slot(struct join_server *join_server, int fd)
{
    join_server->slots =
        xreallocarray(join_server->slots, join_server->count + 1, sizeof *join_server->slots);
    join_server->slots[join_server->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
}

/* The shared user namespace has a number for one group alone. */
static bool may_join(int caller)
{
    struct ucred peer;

    return socket_peer_is_on_host(caller, &peer) && peer.gid == getegid();
}

static int hand_over(const struct handles *handles, int caller)
{
    int r = 0;

    for (unsigned i = 0; r == 0 && i < HANDLES; i++) {
        if (handles->fds[i] >= 0)
            r = channel_post(
                caller,
                &(struct message){.kind = MESSAGE_HANDLE, .mount = i, .fd = handles->fds[i]});
    }
    channel_send(caller, MESSAGE_PROCEED, 0);
    return r;
}

static bool can_admit(const struct handles *handles)
{
    return handles->fds[HANDLE_VIEW] >= 0 || handles->fds[HANDLE_DAEMON] >= 0;
}

static void admit(struct join_server *join_server)
{
    AUTO_CLOSE int caller = accept4(join_server->slots[0].fd, NULL, NULL, SOCK_CLOEXEC);

    /* Out of descriptors, the listener stays readable until a command leaves. */
    if (caller < 0)
        poll(NULL, 0, PAUSE_MS);
    else if (!may_join(caller))
        channel_send(caller, MESSAGE_END, 0);
    else if (hand_over(&join_server->handles, caller) == 0 && can_admit(&join_server->handles))
        add_slot(join_server, take_fd(&caller));
}

/* The last command's summary needs all of the gateway's events. */
static void close_down(struct join_server *join_server)
{
    close_fd(&join_server->slots[0].fd);
    handles_close(&join_server->handles);
    if (join_server->has_admitted && shutdown(join_server->keepalive_fd, SHUT_WR) == 0)
        poll(&(struct pollfd){.fd = join_server->keepalive_fd}, 1, GATEWAY_TIMEOUT_MS);
}

/* A command that is killed says nothing, and is gone all the same. */
static void hear(struct join_server *join_server, size_t slot)
{
    int command = join_server->slots[slot].fd;
    struct message message;

    if (channel_receive(command, &message) && message.kind == MESSAGE_READY) {
        join_server->has_admitted = true;
        return;
    }
    join_server->slots[slot] = join_server->slots[--join_server->count];
    if (join_server->count > 1) {
        channel_send(command, MESSAGE_OTHERS_REMAIN, 0);
    } else {
        close_down(join_server);
        channel_send(command, join_server->has_admitted ? MESSAGE_LAST : MESSAGE_ALONE, 0);
    }
    close(command);
}

/* Those that were killed go first, so that the one that leaves knows whether it is the last. */
static size_t next_to_hear(const struct join_server *join_server)
{
    size_t chosen = 0;

    for (size_t slot = 1; slot < join_server->count; slot++) {
        if (join_server->slots[slot].revents & POLLHUP)
            return slot;
        chosen = join_server->slots[slot].revents ? slot : chosen;
    }
    return chosen;
}

static void serve(struct join_server *join_server)
{
    while (join_server->count > 1) {
        if (poll(join_server->slots, join_server->count, -1) <= 0)
            continue;
        size_t slot = next_to_hear(join_server);
        if (slot > 0)
            hear(join_server, slot);
        else
            admit(join_server);
    }
}

static void live(struct join_server *join_server, int listener, int first)
{
    int kept[HANDLES + 3] = {[HANDLES] = join_server->keepalive_fd, listener, first};

    process_detach_helper("gym-usher");
    add_slot(join_server, listener);
    add_slot(join_server, first);
    /* The session's lock and the pipes of gym's caller must not wait for this process. */
    memcpy(kept, join_server->handles.fds, sizeof join_server->handles.fds);
    close_all_but(0, kept, LENGTH(kept));
    serve(join_server);
}

int join_server_start(const struct session *session, const struct handles *handles,
                      int keepalive_fd, pid_t *pid)
{
    AUTO_CLOSE int listener =
        socket_listen_in(session->dir_fd, SOCKET_NAME, SOCK_SEQPACKET | SOCK_NONBLOCK);
    AUTO_CLOSE int near_end = -1;
    AUTO_CLOSE int far_end = -1;
    int r = listener < 0 ? listener : socket_pair(&near_end, &far_end);

    if (r < 0)
        return r;
    pid_t child = checked(fork());
    if (child < 0)
        return child;
    if (child == 0) {
        live(&(struct join_server){.handles = *handles, .keepalive_fd = keepalive_fd}, listener,
             far_end);
        _exit(EXIT_SUCCESS);
    }
    *pid = child;
    return take_fd(&near_end);
}

int join_server_connect(const struct session *session)
{
    return socket_connect_in(session->dir_fd, SOCKET_NAME, SOCK_SEQPACKET);
}

void join_server_remove_socket(const struct session *session)
{
    unlinkat(session->dir_fd, SOCKET_NAME, 0);
}
