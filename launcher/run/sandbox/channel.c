#include "run/sandbox/channel.h"

#include "lib/socket.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

void channel_send(int channel, enum message_kind kind, int signal)
{
    struct message message = {.kind = kind, .signal = signal, .fd = -1};

    /* The peer may be suspended, and init must keep time meanwhile. */
    send(channel, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

int channel_post(int channel, const struct message *message)
{
    return socket_send(channel, message, sizeof *message, message->fd);
}

int channel_send_mounted(int channel, size_t mount, int fuse_fd)
{
    return channel_post(
        channel,
        &(struct message){.kind = MESSAGE_MOUNTED, .mount = (unsigned)mount, .fd = fuse_fd});
}

int channel_send_fds(int channel, const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int r = channel_post(channel, &(struct message){.kind = MESSAGE_DESCRIPTOR, .fd = fds[i]});
        if (r < 0)
            return r;
    }
    return 0;
}

bool channel_receive(int channel, struct message *message)
{
    return socket_receive(channel, message, sizeof *message, &message->fd) == 0;
}

int channel_receive_fd(int channel)
{
    struct message message;

    return channel_receive(channel, &message) && message.fd >= 0 ? message.fd : -ECONNRESET;
}

bool channel_is_closed(int channel)
{
    struct pollfd peer = {.fd = channel};

    return poll(&peer, 1, 0) > 0;
}

bool channel_ask(int channel, enum message_kind kind)
{
    struct message answer = {.kind = kind};

    channel_send(channel, kind, 0);
    return channel_receive(channel, &answer) && answer.kind == MESSAGE_PROCEED;
}
