#include "run/remote/server/remote_ports.h"

#include "lib/alloc.h"
#include "run/net/listeners.h"
#include "run/remote/remote_msg.h"
#include "run/remote/server/remote_sandbox.h"
#include "run/remote/server/threads.h"

#include <poll.h>

enum {
    MAX_CONNECTIONS = 128,
    PAUSE_MS = 20,
};

struct remote_port {
    int fd; /* a listener, or a connection to it */
    uint16_t port;
    pthread_t thread;
};

static atomic_int connections;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct remote_port_vec listeners; /* those of every lease, and the agent's previews */

/* A request for a page is no reason to make a sandbox. */
static void *serve_connection(void *argument)
{
    AUTO_FREE struct remote_port *connection = argument;
    struct remote_sandbox *sandbox = remote_sandbox_current();

    if (sandbox)
        sandbox->handle.cloud->serve_port(&sandbox->handle, connection->port, connection->fd);
    close(connection->fd);
    connections--;
    return NULL;
}

static void *accept_connections(void *argument)
{
    const struct remote_port *listener = argument;
    struct pollfd waiting = {listener->fd, POLLIN, 0};

    while (poll(&waiting, 1, -1) > 0 && !(waiting.revents & POLLHUP)) {
        int fd =
            connections < MAX_CONNECTIONS ? accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (fd < 0) {
            poll(NULL, 0, PAUSE_MS);
            continue;
        }
        struct remote_port *connection = NEW(struct remote_port, .fd = fd, .port = listener->port);
        connections++;
        if (!thread_start_detached(serve_connection, connection))
            serve_connection(connection);
    }
    return NULL;
}

/* Takes `fd`. NULL if there is no thread for it. */
static struct remote_port *start_listener(int fd, uint16_t port)
{
    struct remote_port *listener = NEW(struct remote_port, .fd = fd, .port = port);

    if (pthread_create(&listener->thread, NULL, accept_connections, listener) != 0) {
        close(fd);
        free(listener);
        return NULL;
    }
    vec_push(&listeners, listener);
    return listener;
}

int remote_ports_publish(const json_t *port_maps, struct remote_port_vec *ports)
{
    HOLD(&lock);
    JSON_EACH (item, port_maps) {
        struct port_map port_map = {(uint16_t)json_get_count(item, "host_port"),
                                    (uint16_t)json_get_count(item, "port"),
                                    json_is_true(json_object_get(item, "is_optional"))};
        AUTO_CLOSE int fd = -1;
        int r = port_map_listen(&port_map, &fd);
        if (r < 0)
            return r;
        if (fd < 0)
            continue;
        port_map_announce(&port_map);
        struct remote_port *listener = start_listener(take_fd(&fd), port_map.port);
        if (!listener)
            return -EAGAIN;
        vec_push(ports, listener);
    }
    return 0;
}

void remote_ports_close(struct remote_port_vec *ports)
{
    HOLD(&lock);
    VEC_EACH (struct remote_port *, listener, ports) {
        vec_remove(&listeners, listener);
        shutdown(listener->fd, SHUT_RDWR);
        pthread_join(listener->thread, NULL);
        close(listener->fd);
    }
    vec_free_items(ports);
}

static int open_preview(const struct session *session, uint16_t port, struct preview_url *url)
{
    HOLD(&lock);
    VEC_EACH (const struct remote_port *, listener, &listeners) {
        if (listener->port == port) {
            *url = preview_url_of(listener->fd);
            return 0;
        }
    }
    int fd = preview_listen(session, port);
    if (fd < 0)
        return fd;
    *url = preview_url_of(fd);
    return start_listener(fd, port) ? 0 : -EAGAIN;
}

void remote_ports_serve_preview(int client, const json_t *request, const struct session *session)
{
    const struct remote_sandbox *sandbox = remote_sandbox_current();
    uint64_t port = json_get_count(request, "port");
    struct preview_url url = {""};
    int r = port == 0 || port > UINT16_MAX ? -EINVAL : open_preview(session, (uint16_t)port, &url);
    AUTO_JSON json_t *fields = allocated(
        json_pack("{ss ss*}", "url", url.text, "sandbox", sandbox ? sandbox->handle.name : NULL));

    remote_msg_send_result(client, r, fields);
}
