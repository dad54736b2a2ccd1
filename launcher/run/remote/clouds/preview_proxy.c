/*
 * One connection of the client is one connection to the server. So only the requests need parsing:
 * the answers, and with them the decision to keep the connection, pass as they are.
 */
#include "run/remote/clouds/preview_proxy.h"

#include "lib/log.h"
#include "run/net/http.h"
#include "run/remote/clouds/cloud_text.h"
#include "run/remote/clouds/raw_connection.h"

#include <poll.h>
#include <sys/socket.h>

enum {
    PIECE_SIZE = 64 * 1024,
};

struct preview_link {
    struct api *preview;
    int client;
    struct raw_connection server;

    struct buf from_client; /* not passed on yet */
    struct http_body body;  /* of the latest request */
    bool is_websocket;      /* all further bytes pass as they are */
    bool is_last_request;
    bool client_has_ended;
    struct buf to_client;
};

static bool is_named_in(const char *line, const struct strvec *headers)
{
    VEC_EACH (const char *, header, headers) {
        if (strncasecmp(line, header, strcspn(header, ":") + 1) == 0)
            return true;
    }
    return false;
}

static void pass_head(struct preview_link *link, const struct http_request *request)
{
    AUTO_OWNED struct strvec own = {0};
    AUTO_FREE char *url =
        api_describe(link->preview, &(struct api_call){.path = request->path}, &own);
    struct buf *head = &link->server.queued;

    raw_connection_begin_request(&link->server, request->method, url, request->version, &own);
    for (const char *line = request->headers.data ?: "", *end; (end = strchr(line, '\n'));
         line = end + 1) {
        if (!is_named_in(line, &own))
            buf_add(head, line, (size_t)(end + 1 - line));
    }
    if (request->wants_websocket)
        buf_add_string(head, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (request->ends_connection)
        buf_add_string(head, "Connection: close\r\n");
    buf_add_string(head, "\r\n");
    link->body = request->body;
    link->is_websocket = request->wants_websocket;
    link->is_last_request = request->ends_connection && !request->wants_websocket;
}

/* Queues for the server what is whole. Returns false if the client does not speak HTTP. */
static bool pass_requests(struct preview_link *link)
{
    struct buf *input = &link->from_client;

    while (input->length > 0) {
        size_t count = link->is_websocket ? input->length
                                          : http_body_take(&link->body, input->data, input->length);
        buf_add(&link->server.queued, input->data, count);
        buf_drop_front(input, count);
        if (input->length == 0)
            break;
        AUTO_HTTP_REQUEST struct http_request request = {0};
        enum request_status status =
            http_request_parse_direct(input->data, input->length, &request);
        if (status != REQUEST_COMPLETE)
            return status == REQUEST_PARTIAL;
        pass_head(link, &request);
        buf_drop_front(input, request.length);
    }
    return true;
}

/* The two functions below do what needs no waiting, add what to wait for, and say if to go on. */

static bool advance_requests(struct preview_link *link, struct pollfd *client,
                             struct pollfd *server)
{
    int r = raw_connection_flush(&link->server);

    if (r == -EAGAIN)
        server->events |= POLLOUT;
    /* A server that has stopped reading may have answered first. */
    if (r < 0)
        return true;
    /* A client that has announced its last request may end its side, and wait for the answer. */
    if (link->client_has_ended)
        return link->is_last_request;
    ssize_t count =
        recv(link->client, buf_reserve(&link->from_client, PIECE_SIZE), PIECE_SIZE, MSG_DONTWAIT);

    if (count < 0) {
        client->events |= POLLIN;
        return errno == EAGAIN;
    }
    buf_advance(&link->from_client, (size_t)count);
    link->client_has_ended = count == 0;
    server->events |= POLLOUT;
    return pass_requests(link);
}

static bool advance_answers(struct preview_link *link, struct pollfd *client, struct pollfd *server)
{
    struct buf *output = &link->to_client;
    ssize_t count = output->length > 0 ? 1 : raw_connection_receive(&link->server, output);

    if (count <= 0) {
        server->events |= POLLIN;
        return count == -EAGAIN;
    }
    count = send(link->client, output->data, output->length, MSG_DONTWAIT | MSG_NOSIGNAL);
    /* Even if all went: TLS may hold more, of which poll() would not know. */
    client->events |= POLLOUT;
    if (count > 0)
        buf_drop_front(output, (size_t)count);
    return count > 0 || errno == EAGAIN;
}

static void copy_both_ways(struct preview_link *link)
{
    for (;;) {
        struct pollfd fds[] = {{.fd = link->client}, {.fd = link->server.fd}};
        if (!advance_requests(link, &fds[0], &fds[1]) || !advance_answers(link, &fds[0], &fds[1]))
            return;
        /* poll() reports a hang-up unasked, and the server's last bytes are still to be passed. */
        fds[1].fd = fds[1].events ? fds[1].fd : -1;
        poll(fds, LENGTH(fds), -1);
        if (fds[0].revents & POLLERR || (fds[0].revents & POLLHUP && !fds[0].events))
            return;
    }
}

static void attempt_connect(struct api *preview, struct api_call *call, void *server)
{
    AUTO_OWNED struct strvec headers = {0};
    AUTO_FREE char *url = api_describe(preview, call, &headers);

    raw_connection_open(server, url, call);
}

int preview_proxy_serve(struct api *preview, int client)
{
    AUTO_API_CALL struct api_call call = {"reach a remote port", .path = "/"};
    struct preview_link link = {.preview = preview, .client = client};

    if (api_retry(preview, &call, attempt_connect, &link.server) < 0)
        return api_fail(preview, &call);
    copy_both_ways(&link);
    raw_connection_close(&link.server);
    buf_clear(&link.from_client);
    buf_clear(&link.to_client);
    return 0;
}
