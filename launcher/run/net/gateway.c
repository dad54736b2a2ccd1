#include "run/net/gateway.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/net/closed_ports.h"
#include "run/net/gateway_control.h"
#include "run/net/host_proxy.h"
#include "run/net/key_route.h"
#include "run/net/listeners.h"
#include "run/net/netns_helper.h"
#include "run/net/preview_msg.h"
#include "run/net/proxy.h"
#include "run/net/pump.h"
#include "session/remembered.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>

enum {
    MAX_CONNECTIONS = 1024,
    STACK_SIZE = 512 * 1024,
    PAUSE_MS = 2,
    CLOSE_TIMEOUT_MS = 250,
};

/* What the gateway waits for, beside its listeners. */
enum gateway_slot {
    SLOT_KEEPALIVE,
    SLOT_CONTROL,
    SLOT_PREVIEWS,
    SLOT_CLOSED_PORTS_V4,
    SLOT_CLOSED_PORTS_V6,
    SLOTS,
};

/* This is static because threads may outlive server_run(). */
static struct {
    _Atomic(const struct net_policy *) policy; /* never changed, only replaced */
    struct listener_vec listeners;
    int fds[SLOTS]; /* negative for what this gateway does without */
    struct host_log host_log;
    atomic_int connections;
} server = {.fds = {-1, -1, -1, -1, -1}, .host_log.lock = PTHREAD_MUTEX_INITIALIZER};

struct connection {
    const struct listener *listener;
    int client;
};

static int connect_target(const struct listener *listener)
{
    struct addresses addresses;
    int key_proxy = listener->kind == LISTENER_FORWARDED
                        ? key_route_open(server.host_log.session, server.policy, &listener->target)
                        : -ENOENT;

    if (key_proxy != -ENOENT)
        return key_proxy;
    /* `gym allow` may have forwarded the port since it got its preview. */
    if (listener->make_socket == netns_helper_socket &&
        net_policy_forwards(server.policy, &listener->target))
        return -ECONNREFUSED;
    addresses_resolve(&listener->target, &addresses);
    return tcp_connect(&addresses, listener->make_socket);
}

static void pass_through(int client, const struct listener *listener)
{
    AUTO_CLOSE int target = connect_target(listener);

    if (target < 0)
        return;
    if (listener->kind == LISTENER_FORWARDED)
        host_log_add(&server.host_log, &listener->target, NULL);
    pump(&(struct half_duplex){.from = client}, &(struct half_duplex){.from = target});
}

/* Each connection has a thread, so that a slow look-up or a stalled peer holds up nobody else. */
static void *serve_connection(void *argument)
{
    AUTO_FREE struct connection *connection = argument;
    const struct net_policy *policy = server.policy;

    if (connection->listener->kind != LISTENER_PROXY)
        pass_through(connection->client, connection->listener);
    else if (!policy->host_proxy_port || host_proxy_admits(connection->client))
        proxy_serve(connection->client, policy, &server.host_log);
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
    struct connection *connection = NEW(struct connection, listener, client);
    if (++server.connections <= MAX_CONNECTIONS && start_thread(connection))
        return true;
    server.connections--;
    free(connection);
    if (listener->kind == LISTENER_PROXY)
        proxy_reject_busy(client);
    close(client);
    return true;
}

static int allow_host(const char *text)
{
    const struct net_policy *earlier = server.policy;
    struct net_policy *policy = net_policy_extend(earlier);
    int r = net_policy_allow(policy, "gym allow", text)
                ?: listeners_extend(earlier, policy, &server.listeners);

    if (r == 0)
        server.policy = policy;
    return r;
}

static int allow_remembered_hosts(void)
{
    AUTO_REMEMBERED struct remembered_vec options = {0};
    int r = remembered_read(server.host_log.session, &options);

    VEC_EACH (const struct remembered *, option, &options) {
        const struct net_policy *policy = server.policy;
        if (remembered_is(option, "--allow-host") && !strvec_lists(&policy->entries, option->value))
            r = allow_host(option->value) ?: r;
    }
    return r;
}

static int open_preview(uint16_t port, struct preview_url *url)
{
    return listeners_preview(server.policy, server.host_log.session, port, &server.listeners, url);
}

/* Returns false once the gateway is to end. The ports that were refused before that are read. */
static bool serve_next(void)
{
    size_t count = SLOTS + server.listeners.count;
    AUTO_FREE struct pollfd *waiting = xzalloc(count * sizeof *waiting);

    for (size_t i = 0; i < count; i++) {
        waiting[i].fd = i < SLOTS ? server.fds[i] : server.listeners.items[i - SLOTS]->fd;
        waiting[i].events = POLLIN;
    }
    poll(waiting, count, -1);
    for (size_t i = SLOTS; i < count; i++) {
        /* Out of descriptors, the listener stays readable until a connection ends. */
        if (waiting[i].revents && !accept_connection(server.listeners.items[i - SLOTS]))
            poll(NULL, 0, PAUSE_MS);
    }
    for (size_t i = SLOT_CLOSED_PORTS_V4; i <= SLOT_CLOSED_PORTS_V6; i++) {
        if (waiting[i].revents)
            closed_ports_read(waiting[i].fd, &server.host_log);
    }
    if (waiting[SLOT_PREVIEWS].revents)
        preview_msg_serve(waiting[SLOT_PREVIEWS].fd, open_preview);
    if (waiting[SLOT_CONTROL].revents)
        gateway_control_serve(waiting[SLOT_CONTROL].fd, allow_remembered_hosts);
    return !waiting[SLOT_KEEPALIVE].revents;
}

/* The hosts are read once the socket listens, so that none that `gym allow` adds is missed. */
static int server_open(const struct net_policy *policy, const struct session *session, pid_t init)
{
    int r = listeners_open(policy, init, &server.listeners);

    server.policy = server.host_log.policy = policy;
    server.host_log.session = session;
    if (r < 0 || !init || policy->is_shared)
        return r;
    server.fds[SLOT_CLOSED_PORTS_V4] = closed_ports_open(AF_INET);
    server.fds[SLOT_CLOSED_PORTS_V6] = closed_ports_open(AF_INET6);
    server.fds[SLOT_PREVIEWS] = netns_helper_preview_socket();
    server.fds[SLOT_CONTROL] = gateway_control_listen(session);
    allow_remembered_hosts();
    return 0;
}

/*
 * Serves until the keep-alive socket is readable, and gives the open connections a moment to
 * finish. Threads may remain, so the process must exit then.
 */
static void server_run(void)
{
    /* The usual limit of 1024 descriptors would be used up by half of the connections. */
    process_raise_fd_limit();
    while (serve_next())
        continue;
    gateway_control_remove(server.host_log.session);

    /* What the sandbox has sent last may still be on its way. */
    int64_t deadline = deadline_in(CLOSE_TIMEOUT_MS);
    while (server.connections > 0 && monotonic_ms() < deadline)
        poll(NULL, 0, PAUSE_MS);
}

/* The gateway's one message on the keep-alive socket is the result of its start. */
static void gateway_main(const struct net_policy *policy, const struct session *session, pid_t init,
                         int netns_helper, int keepalive_fd)
{
    const int kept[] = {session->dir_fd, keepalive_fd, netns_helper,
                        policy->host_proxy_port ? policy->host_proxy_fd : -1};

    process_detach_helper("gym-gateway");
    /* Holding the session's lock or the view's descriptor would keep those alive. */
    close_all_but(STDERR_FILENO + 1, kept, LENGTH(kept));
    netns_helper_adopt(netns_helper);
    server.fds[SLOT_KEEPALIVE] = keepalive_fd;
    int r = server_open(policy, session, init);
    process_release_streams();
    send(keepalive_fd, &r, sizeof r, MSG_NOSIGNAL);
    if (r == 0)
        server_run();
    netns_helper_stop();
}

int gateway_start(const struct net_policy *policy, const struct session *session, pid_t init,
                  int netns_helper, struct gateway *gateway)
{
    int fd = -1;
    int r;

    if ((!init || policy->is_shared) && policy->published.count == 0 && !policy->host_proxy_port)
        return 0;
    pid_t pid = fork_connected(&fd);
    if (pid == 0) {
        gateway_main(policy, session, init, netns_helper, fd);
        _exit(EXIT_SUCCESS);
    }
    if (pid < 0)
        return fail_errno(pid, "cannot start the sandbox's network gateway");
    *gateway = (struct gateway){pid, fd};
    if (TEMP_FAILURE_RETRY(recv(fd, &r, sizeof r, 0)) != sizeof r)
        r = fail(-EIO, "the sandbox's network gateway died as it started");
    if (r < 0)
        gateway_stop(gateway);
    return r;
}

void gateway_stop(struct gateway *gateway)
{
    int status = 0;

    if (gateway->pid == 0)
        return;
    /* Unlike close(), this tells even if another child of gym's has inherited the descriptor. */
    shutdown(gateway->keepalive_fd, SHUT_RDWR);
    kill(gateway->pid, SIGCONT);
    TEMP_FAILURE_RETRY(waitpid(gateway->pid, &status, 0));
    if (WIFSIGNALED(status))
        log_warning("the sandbox's network gateway died (%s), which closed the allowed hosts and "
                    "published ports; the next start has them again",
                    strsignal(WTERMSIG(status)));
    gateway_abandon(gateway);
}

void gateway_abandon(struct gateway *gateway)
{
    if (gateway->pid != 0)
        close(gateway->keepalive_fd);
    *gateway = (struct gateway){0};
}
