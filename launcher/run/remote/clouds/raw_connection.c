#include "run/remote/clouds/raw_connection.h"

#include "run/net/endpoint.h"

enum {
    RECEIVE_SIZE = 64 * 1024,
};

int raw_connection_open(struct raw_connection *connection, const char *url, struct api_call *call)
{
    struct http_client *client = http_client_new();
    curl_socket_t fd = CURL_SOCKET_BAD;
    int r = 0;

    http_client_begin(client, url);
    curl_easy_setopt(client->easy, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(client->easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
    /* libcurl has a time limit of its own for connecting. */
    while (r == 0 && !client->is_done)
        r = http_client_wait(client, NO_DEADLINE, call->cancellation);
    curl_easy_getinfo(client->easy, CURLINFO_ACTIVESOCKET, &fd);
    if (r < 0 || fd == CURL_SOCKET_BAD) {
        api_take_error(call, r ?: -ECONNRESET, client->error);
        http_client_free(client);
        return call->error;
    }
    *connection = (struct raw_connection){.client = client, .fd = fd};
    return 0;
}

void raw_connection_close(struct raw_connection *connection)
{
    http_client_free(connection->client);
    buf_clear(&connection->queued);
    buf_clear(&connection->sending);
    *connection = (struct raw_connection){.fd = -1};
}

static int result_of(CURLcode code)
{
    return code == CURLE_OK ? 0 : code == CURLE_AGAIN ? -EAGAIN : -ECONNRESET;
}

ssize_t raw_connection_receive(struct raw_connection *connection, struct buf *into)
{
    char *room = buf_reserve(into, RECEIVE_SIZE);
    size_t count = 0;
    int r = result_of(curl_easy_recv(connection->client->easy, room, RECEIVE_SIZE, &count));

    buf_advance(into, count);
    return r ?: (ssize_t)count;
}

int raw_connection_flush(struct raw_connection *connection)
{
    struct buf *sending = &connection->sending;

    while (connection->sent < sending->length || connection->queued.length > 0) {
        if (connection->sent == sending->length) {
            struct buf spare = *sending;
            *sending = connection->queued;
            connection->queued = spare;
            connection->queued.length = connection->sent = 0;
        }
        size_t count = 0;
        int r = result_of(curl_easy_send(connection->client->easy, sending->data + connection->sent,
                                         sending->length - connection->sent, &count));
        if (r < 0)
            return r;
        connection->sent += count;
    }
    return 0;
}

void raw_connection_begin_request(struct raw_connection *connection, const char *method,
                                  const char *url, const char *version,
                                  const struct strvec *headers)
{
    struct url parts = {.path = "/"};

    url_parse(url, &parts);
    if (parts.endpoint.port == (parts.secure ? HTTPS_PORT : HTTP_PORT))
        parts.endpoint.port = 0;
    buf_printf(&connection->queued, "%s %s %s\r\nHost: %s\r\n", method, parts.path, version,
               endpoint_format(&parts.endpoint).text);
    VEC_EACH (const char *, header, headers)
        buf_printf(&connection->queued, "%s\r\n", header);
}
