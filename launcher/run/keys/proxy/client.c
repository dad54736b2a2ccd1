#include "run/keys/proxy/client.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/file.h"
#include "run/keys/proxy/authority.h"

#include <assert.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    TLS_HANDSHAKE = 0x16, /* the first byte of such a record */
    CHUNK = 16 * 1024,
    CLOSE_TIMEOUT_MS = 2000,
};

static bool names_host(const char *server_name, const char *host)
{
    struct endpoint named;

    return !server_name || (endpoint_parse(server_name, &named) &&
                            (strcmp(named.host, host) == 0 ||
                             (host_is_loopback(named.host) && host_is_loopback(host))));
}

bool client_begin(struct sandbox_client *client, const char *host)
{
    unsigned char first;

    if (recv(client->fd, &first, 1, MSG_PEEK) != 1)
        return false;
    if (first != TLS_HANDSHAKE)
        return true;
    SSL_CTX *context = authority_context_for(host);
    client->tls = context ? SSL_new(context) : NULL;
    return client->tls && SSL_set_fd(client->tls, client->fd) && SSL_accept(client->tls) == 1 &&
           names_host(SSL_get_servername(client->tls, TLSEXT_NAMETYPE_host_name), host);
}

static bool receive(struct sandbox_client *client)
{
    char *room = buf_reserve(&client->received, CHUNK);
    ssize_t length =
        client->tls ? SSL_read(client->tls, room, CHUNK) : read(client->fd, room, CHUNK);

    if (length > 0)
        buf_advance(&client->received, (size_t)length);
    return length > 0;
}

static void consume(struct buf *received, size_t length)
{
    assert(received->data && length <= received->length);
    received->length -= length;
    memmove(received->data, received->data + length, received->length + 1);
}

enum request_status client_read_head(struct sandbox_client *client, struct http_request *request)
{
    struct buf *received = &client->received;

    for (;;) {
        enum request_status status =
            http_request_parse_direct(received->data ?: "", received->length, request);
        if (status == REQUEST_COMPLETE)
            consume(received, request->length);
        if (status != REQUEST_PARTIAL || !receive(client))
            return status;
    }
}

ssize_t client_read_body(struct sandbox_client *client, struct http_body *body, char *bytes,
                         size_t room)
{
    struct buf *received = &client->received;

    while (!http_body_has_ended(body)) {
        if (received->length == 0 && !receive(client))
            return -1;
        size_t data = MIN(MIN(http_body_data_left(body), received->length), room);
        size_t taken = http_body_take(body, received->data, data ?: 1);
        if (taken == 0)
            return -1;
        memcpy(bytes, received->data, data);
        consume(received, taken);
        if (data > 0)
            return (ssize_t)data;
    }
    return 0;
}

bool client_write(struct sandbox_client *client, const char *bytes, size_t length)
{
    size_t written;

    if (length == 0)
        return true;
    return client->tls ? SSL_write_ex(client->tls, bytes, length, &written) == 1
                       : write_all(client->fd, bytes, length) == 0;
}

bool client_has_gone(const struct sandbox_client *client)
{
    return poll(&(struct pollfd){.fd = client->fd, .events = POLLRDHUP}, 1, 0) > 0;
}

/* Closing on a client that is still sending would reset it before it reads the answer. */
void client_finish(struct sandbox_client *client)
{
    int64_t deadline = monotonic_ms() + CLOSE_TIMEOUT_MS;
    struct pollfd input = {.fd = client->fd, .events = POLLIN};
    char dropped[CHUNK];

    if (client->tls)
        SSL_shutdown(client->tls);
    shutdown(client->fd, SHUT_WR);
    while (monotonic_ms() < deadline && poll(&input, 1, CLOSE_TIMEOUT_MS) > 0 &&
           read(client->fd, dropped, sizeof dropped) > 0)
        continue;
}

void client_clear(struct sandbox_client *client)
{
    SSL_free(client->tls);
    buf_clear(&client->received);
}
