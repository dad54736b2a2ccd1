/* Sprites leads a WebSocket to any TCP port of a sprite. */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "run/remote/clouds/cloud_text.h"
#include "run/remote/clouds/sprites.h"
#include "run/remote/clouds/websocket.h"

#include <poll.h>
#include <sys/socket.h>

enum {
    CONNECT_TIMEOUT_MS = 30 * 1000,
    PIECE_SIZE = 32 * 1024,
};

struct port_tunnel {
    struct websocket *websocket;
    int client;
};

static int await_client(const struct port_tunnel *tunnel, short events)
{
    struct pollfd fds[] = {
        {.fd = tunnel->client, .events = events},
        {.fd = cancellation_fd(websocket_cancellation(tunnel->websocket)), .events = POLLIN},
    };

    poll(fds, LENGTH(fds), -1);
    return fds[1].revents ? -ECANCELED : 0;
}

/* The protocol cannot end one direction alone, so the client's end ends both. */
static void *copy_from_client(void *context)
{
    const struct port_tunnel *tunnel = context;
    char piece[PIECE_SIZE];

    while (await_client(tunnel, POLLIN) == 0) {
        ssize_t count = recv(tunnel->client, piece, sizeof piece, MSG_DONTWAIT);
        if (count == 0 || (count < 0 && errno != EAGAIN))
            cancellation_request(websocket_cancellation(tunnel->websocket));
        else if (count > 0 &&
                 websocket_send(tunnel->websocket, WEBSOCKET_BINARY, piece, (size_t)count) < 0)
            break;
    }
    return NULL;
}

static int send_to_client(const struct port_tunnel *tunnel, const struct buf *bytes)
{
    int r = 0;

    for (size_t at = 0; at < bytes->length && r == 0;) {
        ssize_t count =
            send(tunnel->client, bytes->data + at, bytes->length - at, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count >= 0)
            at += (size_t)count;
        else
            r = errno == EAGAIN ? await_client(tunnel, POLLOUT) : negative_errno();
    }
    return r;
}

static int copy_both_ways(struct port_tunnel *tunnel)
{
    const struct websocket_message *message;
    pthread_t thread;
    int r = -pthread_create(&thread, NULL, copy_from_client, tunnel);

    if (r < 0)
        return fail_errno(r, "cannot start a thread");
    while (r == 0 && (r = websocket_receive(tunnel->websocket, NO_DEADLINE, &message)) == 0) {
        if (message->kind == WEBSOCKET_BINARY)
            r = send_to_client(tunnel, &message->bytes);
    }
    cancellation_request(websocket_cancellation(tunnel->websocket));
    pthread_join(thread, NULL);
    return 0;
}

static int connect_port(struct cloud_sandbox *sandbox, struct websocket *websocket, uint16_t port)
{
    AUTO_FREE char *path = xasprintf("/v1/sprites/%s/proxy", sandbox->name);
    AUTO_API_CALL struct api_call call = {"reach a remote port", "GET", path,
                                          .is_repeatable = true};
    const struct websocket_message *message = NULL;
    int r = websocket_connect(websocket, sandbox->state, &call);

    if (r < 0)
        return r == -ENOENT ? r : api_fail(sandbox->state, &call);
    int64_t deadline = monotonic_ms() + CONNECT_TIMEOUT_MS;

    r = websocket_send_json(websocket, json_pack("{ss si}", "host", "localhost", "port", port));
    while (r == 0 && (!message || message->kind == WEBSOCKET_PONG))
        r = websocket_receive(websocket, deadline, &message);
    AUTO_JSON json_t *answer = r == 0 ? websocket_json(message) : NULL;
    if (!json_has_text(answer, "status", "connected"))
        return fail(-ECONNREFUSED, "cannot reach port %u of the remote sandbox; start its server",
                    port);
    return 0;
}

int sprites_serve_port(struct cloud_sandbox *sandbox, uint16_t port, int client)
{
    struct port_tunnel tunnel = {.client = client};
    int r = websocket_new(&tunnel.websocket)
                ?: connect_port(sandbox, tunnel.websocket, port) ?: copy_both_ways(&tunnel);

    websocket_free(tunnel.websocket);
    return r;
}
