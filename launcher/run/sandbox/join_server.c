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
    GATEWAY_PATIENCE_MS = 3000,
    PAUSE_MS = 20,
};

struct usher {
    struct handles handles;
    int lifeline;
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

static void add_slot(struct usher *usher, int fd)
{
    usher->slots = xreallocarray(usher->slots, usher->count + 1, sizeof *usher->slots);
    usher->slots[usher->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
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

static void admit(struct usher *usher)
{
    AUTO_CLOSE int caller = accept4(usher->slots[0].fd, NULL, NULL, SOCK_CLOEXEC);

    /* Out of descriptors, the listener stays readable until a command leaves. */
    if (caller < 0)
        poll(NULL, 0, PAUSE_MS);
    else if (!may_join(caller))
        channel_send(caller, MESSAGE_END, 0);
    else if (hand_over(&usher->handles, caller) == 0 && can_admit(&usher->handles))
        add_slot(usher, take_fd(&caller));
}

/* The last command's summary needs all of the gateway's events. */
static void close_down(struct usher *usher)
{
    close_fd(&usher->slots[0].fd);
    handles_close(&usher->handles);
    if (usher->has_admitted && shutdown(usher->lifeline, SHUT_WR) == 0)
        poll(&(struct pollfd){.fd = usher->lifeline}, 1, GATEWAY_PATIENCE_MS);
}

/* A command that is killed says nothing, and is gone all the same. */
static void hear(struct usher *usher, size_t slot)
{
    int command = usher->slots[slot].fd;
    struct message message;

    if (channel_receive(command, &message) && message.kind == MESSAGE_READY) {
        usher->has_admitted = true;
        return;
    }
    usher->slots[slot] = usher->slots[--usher->count];
    if (usher->count > 1) {
        channel_send(command, MESSAGE_OTHERS_REMAIN, 0);
    } else {
        close_down(usher);
        channel_send(command, usher->has_admitted ? MESSAGE_LAST : MESSAGE_ALONE, 0);
    }
    close(command);
}

/* Those that were killed go first, so that the one that leaves knows whether it is the last. */
static size_t next_to_hear(const struct usher *usher)
{
    size_t chosen = 0;

    for (size_t slot = 1; slot < usher->count; slot++) {
        if (usher->slots[slot].revents & POLLHUP)
            return slot;
        chosen = usher->slots[slot].revents ? slot : chosen;
    }
    return chosen;
}

static void serve(struct usher *usher)
{
    while (usher->count > 1) {
        if (poll(usher->slots, usher->count, -1) <= 0)
            continue;
        size_t slot = next_to_hear(usher);
        if (slot > 0)
            hear(usher, slot);
        else
            admit(usher);
    }
}

static void live(struct usher *usher, int listener, int first)
{
    int kept[HANDLES + 3] = {[HANDLES] = usher->lifeline, listener, first};

    process_withdraw("gym-usher");
    add_slot(usher, listener);
    add_slot(usher, first);
    /* The session's lock and the pipes of gym's caller must not wait for this process. */
    memcpy(kept, usher->handles.fds, sizeof usher->handles.fds);
    close_all_but(0, kept, LENGTH(kept));
    serve(usher);
}

int usher_start(const struct session *session, const struct handles *handles, int lifeline,
                pid_t *pid)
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
        live(&(struct usher){.handles = *handles, .lifeline = lifeline}, listener, far_end);
        _exit(EXIT_SUCCESS);
    }
    *pid = child;
    return take_fd(&near_end);
}

int usher_call(const struct session *session)
{
    return socket_connect_in(session->dir_fd, SOCKET_NAME, SOCK_SEQPACKET);
}

void usher_forget(const struct session *session)
{
    unlinkat(session->dir_fd, SOCKET_NAME, 0);
}
