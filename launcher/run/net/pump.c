#include "run/net/pump.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
    READ_SIZE = 64 * 1024,
    KEEP_ALIVE_SECONDS = 60,
    FLUSH_STEP_MS = 10,
    FLUSH_TIMEOUT_MS = 5000,
};

/* Counts the bytes that were just put behind `pending`. */
static void take_received(struct half_duplex *half, size_t length)
{
    const char *bytes = half->pending.data + half->pending.length;

    if (half->response && !half->response->past_head) {
        http_response_take(half->response, bytes, length, &half->pending);
        return;
    }
    size_t taken = half->body ? http_body_take(half->body, bytes, length) : length;

    buf_advance(&half->pending, taken);
    half->at_end |= taken < length;
}

void half_duplex_add(struct half_duplex *half, const char *bytes, size_t length)
{
    buf_add(&half->pending, bytes, length);
    half->pending.length -= length;
    take_received(half, length);
}

static bool has_pending(const struct half_duplex *half)
{
    return half->sent < half->pending.length;
}

static int fill(struct half_duplex *half)
{
    half->sent = half->pending.length = 0;
    ssize_t count = recv(half->from, buf_reserve(&half->pending, READ_SIZE), READ_SIZE, 0);

    if (count < 0)
        return errno == EAGAIN ? 0 : negative_errno();
    half->at_end = count == 0;
    take_received(half, (size_t)count);
    return 0;
}

/* A peer that stops reading may have answered first: that ends this direction, not the other. */
static void drain(struct half_duplex *half, int to)
{
    size_t left = half->pending.length - half->sent;
    ssize_t count = send(to, half->pending.data + half->sent, left, MSG_NOSIGNAL);

    if (count >= 0)
        half->sent += (size_t)count;
    else if (errno != EAGAIN)
        half->ended = true;
}

/* Does what can be done without waiting, and adds what to wait for. Fails if `from` has broken. */
static int advance(struct half_duplex *half, struct pollfd *from, struct pollfd *to)
{
    int r = half->ended || half->at_end || has_pending(half) ? 0 : fill(half);

    if (r == 0 && !half->ended && has_pending(half))
        drain(half, to->fd);
    if (r < 0 || half->ended)
        return r;
    if (has_pending(half)) {
        to->events |= POLLOUT;
    } else if (!half->at_end) {
        from->events |= POLLIN;
    } else {
        shutdown(to->fd, SHUT_WR);
        half->ended = true;
    }
    return 0;
}

/* Streamed tokens must not wait for more, and a peer that has vanished must free its place. */
static void set_tcp_options(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEP_ALIVE_SECONDS}, sizeof(int));
}

/* A reset drops what the socket has yet to send, and closing with input unread is one too. */
static void await_delivery(int fd)
{
    for (int waited = 0, buffered = 0; waited < FLUSH_TIMEOUT_MS; waited += FLUSH_STEP_MS) {
        struct tcp_info info;
        if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) < 0 ||
            info.tcpi_state == TCP_CLOSE || ioctl(fd, SIOCOUTQNSD, &buffered) < 0 || buffered == 0)
            return;
        poll(NULL, 0, FLUSH_STEP_MS);
    }
}

/* Returns false if one of the sockets has broken. */
static bool copy_until_done(struct half_duplex *a, struct half_duplex *b)
{
    for (;;) {
        struct pollfd ends[] = {{.fd = a->from}, {.fd = b->from}};
        if (advance(a, &ends[0], &ends[1]) < 0 || advance(b, &ends[1], &ends[0]) < 0)
            return false;
        if (a->ended && b->ended)
            return true;
        /* poll() reports a hang-up unasked: once it is known, it must not end every wait. */
        ends[0].fd = ends[0].events || !b->ended ? a->from : -1;
        ends[1].fd = ends[1].events || !a->ended ? b->from : -1;
        poll(ends, LENGTH(ends), -1);
        a->ended |= (ends[1].revents & POLLHUP) != 0;
        b->ended |= (ends[0].revents & POLLHUP) != 0;
    }
}

static void finish(struct half_duplex *half, bool whole)
{
    const struct linger reset = {.l_onoff = 1};

    if (!whole || recv(half->from, &(char){0}, 1, MSG_PEEK) > 0)
        await_delivery(half->from);
    if (!whole)
        setsockopt(half->from, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    buf_clear(&half->pending);
}

void pump(struct half_duplex *a, struct half_duplex *b)
{
    set_tcp_options(a->from);
    set_tcp_options(b->from);
    bool whole = copy_until_done(a, b);
    finish(a, whole);
    finish(b, whole);
}
