#include "run/net/server.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "run/net/listeners.h"
#include "run/net/proxy.h"
#include "run/net/pump.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum {
    MAX_CONNECTIONS = 1024,
    STACK_SIZE = 512 * 1024,
    PAUSE_MS = 2,
    CLOSE_TIMEOUT_MS = 250,
};

/* This is static because threads may outlive server_run(). */
static struct {
    const struct net_policy *policy;
    struct host_log host_log;
    atomic_int connections;
} server = {.host_log.lock = PTHREAD_MUTEX_INITIALIZER};

struct connection {
    const struct listener *listener;
    int client;
};

static void pass_through(int client, const struct listener *listener)
{
    struct addresses addresses;

    addresses_resolve(&listener->target, &addresses);
    AUTO_CLOSE int target = tcp_connect(&addresses, listener->make_socket);
    if (target < 0)
        return;
    if (listener->kind == LISTENER_FORWARDED)
        host_log_reached(&server.host_log, &listener->target);
    pump(&(struct half_duplex){.from = client}, &(struct half_duplex){.from = target});
}

static void *serve_connection(void *argument)
{
    AUTO_FREE struct connection *connection = argument;

    if (connection->listener->kind == LISTENER_PROXY)
        proxy_serve(connection->client, server.policy, &server.host_log);
    else
        pass_through(connection->client, connection->listener);
    close(connection->client);
    server.connections--;
    return NULL;
}

static bool start_thread(struct connection *connection)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int error = pthread_create(&thread, &attributes, serve_connection, connection);
    pthread_attr_destroy(&attributes);
    return error == 0;
}

/* Returns false if no connection could be accepted. */
static bool accept_connection(const struct listener *listener)
{
    int client = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (client < 0)
        return false;
    struct connection *connection = xzalloc(sizeof *connection);
    *connection = (struct connection){listener, client};
    if (++server.connections <= MAX_CONNECTIONS && start_thread(connection))
        return true;
    server.connections--;
    free(connection);
    if (listener->kind == LISTENER_PROXY)
        proxy_reject_busy(client);
    close(client);
    return true;
}

/* The usual limit of 1024 descriptors would be used up by half of the connections. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void accept_until_stopped(const struct listener_vec *listeners, int keepalive_fd)
{
    AUTO_FREE struct pollfd *waiting = xzalloc((listeners->count + 1) * sizeof *waiting);

    VEC_EACH (const struct listener *, listener, listeners)
        waiting[listener_at] = (struct pollfd){.fd = listener->fd, .events = POLLIN};
    waiting[listeners->count] = (struct pollfd){.fd = keepalive_fd, .events = POLLIN};
    while (!waiting[listeners->count].revents) {
        poll(waiting, listeners->count + 1, -1);
        VEC_EACH (const struct listener *, listener, listeners) {
            /* Out of descriptors, the listener stays readable until a connection ends. */
            if (waiting[listener_at].revents && !accept_connection(listener))
                poll(NULL, 0, PAUSE_MS);
        }
    }
}

void server_run(const struct net_policy *policy, const struct session *session,
                const struct listener_vec *listeners, int keepalive_fd)
{
    server.policy = policy;
    server.host_log.session = session;
    raise_descriptor_limit();
    accept_until_stopped(listeners, keepalive_fd);

    /* What the sandbox has sent last may still be on its way. */
    int64_t deadline = deadline_in(CLOSE_TIMEOUT_MS);
    while (server.connections > 0 && monotonic_ms() < deadline)
        poll(NULL, 0, PAUSE_MS);
}
