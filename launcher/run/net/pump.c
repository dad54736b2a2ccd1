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
static void admit(struct half_duplex *flow, size_t length)
{
    const char *bytes = flow->pending.data + flow->pending.length;

    if (flow->reply && !flow->reply->past_head) {
        http_response_take(flow->reply, bytes, length, &flow->pending);
        return;
    }
    size_t taken = flow->body ? http_body_take(flow->body, bytes, length) : length;

    buf_advance(&flow->pending, taken);
    flow->at_end |= taken < length;
}

void half_duplex_add(struct half_duplex *flow, const char *bytes, size_t length)
{
    buf_add(&flow->pending, bytes, length);
    flow->pending.length -= length;
    admit(flow, length);
}

static bool has_pending(const struct half_duplex *flow)
{
    return flow->sent < flow->pending.length;
}

static int fill(struct half_duplex *flow)
{
    flow->sent = flow->pending.length = 0;
    ssize_t count = recv(flow->from, buf_reserve(&flow->pending, READ_SIZE), READ_SIZE, 0);

    if (count < 0)
        return errno == EAGAIN ? 0 : negative_errno();
    flow->at_end = count == 0;
    admit(flow, (size_t)count);
    return 0;
}

/* A peer that stops reading may have answered first: that ends this direction, not the other. */
static void drain(struct half_duplex *flow, int to)
{
    size_t left = flow->pending.length - flow->sent;
    ssize_t count = send(to, flow->pending.data + flow->sent, left, MSG_NOSIGNAL);

    if (count >= 0)
        flow->sent += (size_t)count;
    else if (errno != EAGAIN)
        flow->ended = true;
}

/* Does what can be done without waiting, and adds what to wait for. Fails if `from` has broken. */
static int advance(struct half_duplex *flow, struct pollfd *from, struct pollfd *to)
{
    int r = flow->ended || flow->at_end || has_pending(flow) ? 0 : fill(flow);

    if (r == 0 && !flow->ended && has_pending(flow))
        drain(flow, to->fd);
    if (r < 0 || flow->ended)
        return r;
    if (has_pending(flow)) {
        to->events |= POLLOUT;
    } else if (!flow->at_end) {
        from->events |= POLLIN;
    } else {
        shutdown(to->fd, SHUT_WR);
        flow->ended = true;
    }
    return 0;
}

/* Streamed tokens must not wait for more, and a peer that has vanished must free its place. */
static void tune(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEP_ALIVE_SECONDS}, sizeof(int));
}

/* A reset drops what the socket has yet to send, and closing with input unread is one too. */
static void await_delivery(int fd)
{
    for (int waited = 0, held = 0; waited < FLUSH_TIMEOUT_MS; waited += FLUSH_STEP_MS) {
        struct tcp_info info;
        if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) < 0 ||
            info.tcpi_state == TCP_CLOSE || ioctl(fd, SIOCOUTQNSD, &held) < 0 || held == 0)
            return;
        poll(NULL, 0, FLUSH_STEP_MS);
    }
}

/* False if one of the sockets has broken. */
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

static void finish(struct half_duplex *flow, bool whole)
{
    const struct linger reset = {.l_onoff = 1};

    if (!whole || recv(flow->from, &(char){0}, 1, MSG_PEEK) > 0)
        await_delivery(flow->from);
    if (!whole)
        setsockopt(flow->from, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    buf_clear(&flow->pending);
}

void pump(struct half_duplex *a, struct half_duplex *b)
{
    tune(a->from);
    tune(b->from);
    bool whole = copy_until_done(a, b);
    finish(a, whole);
    finish(b, whole);
}
