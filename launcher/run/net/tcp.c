#include "run/net/tcp.h"

#include "lib/clock.h"

#include <poll.h>

enum {
    CONNECT_TIMEOUT_MS = 30000,
    HEAD_START_MS = 250, /* of one address over the next, as RFC 8305 suggests */
    RECEIVE_SIZE = 8192,
};

int64_t deadline_in(int ms)
{
    return monotonic_ms() + ms;
}

static int poll_until(struct pollfd *waiting, size_t count, int64_t deadline)
{
    int64_t left = deadline - monotonic_ms();
    int r = left > 0 ? checked(poll(waiting, count, (int)left)) : 0;

    return r == 0 ? -ETIMEDOUT : r;
}

int tcp_socket(int family)
{
    return checked(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

int tcp_listen(const union address *address)
{
    AUTO_CLOSE int fd = tcp_socket(address->any.sa_family);

    if (fd < 0)
        return fd;
    /* The connections of the run before may still be winding down. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, &address->any, sizeof *address) < 0 || listen(fd, SOMAXCONN) < 0)
        return negative_errno();
    return take_fd(&fd);
}

struct connect_race {
    struct pollfd attempts[MAX_ADDRESSES];
    size_t started;
    size_t pending;
    int error; /* the first, which is that of the likeliest address */
};

static void fail_attempt(struct connect_race *race, struct pollfd *attempt, int error)
{
    close_fd(&attempt->fd);
    race->pending--;
    race->error = race->error ? race->error : error;
}

static void start_attempt(struct connect_race *race, const union address *address,
                          socket_maker *make)
{
    struct pollfd *attempt = &race->attempts[race->started++];

    *attempt = (struct pollfd){.fd = make(address->any.sa_family), .events = POLLOUT};
    race->pending++;
    if (attempt->fd < 0)
        fail_attempt(race, attempt, attempt->fd);
    else if (connect(attempt->fd, &address->any, sizeof *address) < 0 && errno != EINPROGRESS)
        fail_attempt(race, attempt, negative_errno());
}

/* The winner's socket, or -1. */
static int await_winner(struct connect_race *race, int64_t deadline)
{
    if (race->pending == 0 || poll_until(race->attempts, race->started, deadline) < 0)
        return -1;
    for (struct pollfd *each = race->attempts; each < race->attempts + race->started; each++) {
        int error = 0;
        if (!each->revents)
            continue;
        getsockopt(each->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
        if (error == 0)
            return take_fd(&each->fd);
        fail_attempt(race, each, -error);
    }
    return -1;
}

int tcp_connect(const struct addresses *addresses, socket_maker *make_socket)
{
    int64_t deadline = deadline_in(CONNECT_TIMEOUT_MS);
    struct connect_race race = {0};
    int fd = -1;

    while (fd < 0 && race.started < addresses->count) {
        start_attempt(&race, &addresses->items[race.started], make_socket);
        fd = await_winner(&race, deadline_in(HEAD_START_MS));
    }
    while (fd < 0 && race.pending > 0 && monotonic_ms() < deadline)
        fd = await_winner(&race, deadline);
    for (size_t i = 0; i < race.started; i++)
        close_fd(&race.attempts[i].fd);
    if (fd >= 0)
        return fd;
    return race.error && race.pending == 0 ? race.error : -ETIMEDOUT;
}

ssize_t tcp_receive(int fd, struct buf *into, int64_t deadline)
{
    int r = poll_until(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, deadline);

    if (r < 0)
        return r;
    ssize_t count = recv(fd, buf_reserve(into, RECEIVE_SIZE), RECEIVE_SIZE, 0);
    if (count < 0)
        return negative_errno();
    buf_advance(into, (size_t)count);
    return count;
}

int tcp_send(int fd, const char *text, size_t length, int64_t deadline)
{
    for (size_t sent = 0; sent < length;) {
        int r = poll_until(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, deadline);
        if (r < 0)
            return r;
        r = checked((int)send(fd, text + sent, length - sent, MSG_NOSIGNAL));
        if (r < 0)
            return r;
        sent += (size_t)r;
    }
    return 0;
}
