#include "run/remote/clouds/websocket_handshake.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/str.h"
#include "run/net/http.h"
#include "run/remote/clouds/cloud_text.h"

#include <openssl/rand.h>
#include <openssl/sha.h>
#include <poll.h>
#include <sys/param.h>

#define ACCEPT_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

enum {
    STATUS_SWITCHING_PROTOCOLS = 101,
    TIMEOUT_MS = 60 * 1000,
    REFUSAL_TIMEOUT_MS = 2000,
    KEY_SIZE = 16,
};

struct handshake {
    struct raw_connection *connection;
    struct buf *received;
    const struct cancellation *cancellation;
    int64_t deadline;
};

static int receive_more(const struct handshake *handshake)
{
    while (handshake->received->length < MAX_HEAD_SIZE) {
        bool is_sending = raw_connection_flush(handshake->connection) == -EAGAIN;
        ssize_t count = raw_connection_receive(handshake->connection, handshake->received);
        if (count != -EAGAIN)
            return count > 0 ? 0 : -ECONNRESET;
        struct pollfd fds[] = {
            {.fd = handshake->connection->fd, .events = POLLIN | (is_sending ? POLLOUT : 0)},
            {.fd = cancellation_fd(handshake->cancellation), .events = POLLIN},
        };
        if (poll(fds, LENGTH(fds), ms_until(handshake->deadline)) == 0)
            return -ETIMEDOUT;
        if (fds[1].revents)
            return -ECANCELED;
    }
    return -ECONNRESET;
}

/* Reads as much of a refusal's body as comes soon: it is only for the message. */
static void receive_body(struct handshake *handshake, const char *head, struct buf *body)
{
    const char *length = http_head_find(head, "Content-Length:");
    const struct buf *received = handshake->received;
    struct http_body framing = {.left = length ? strtoull(length, NULL, 10) : MAX_HEAD_SIZE};

    if (http_head_find(head, "Transfer-Encoding:"))
        framing = (struct http_body){.part = BODY_SIZE_START};
    handshake->deadline = monotonic_ms() + REFUSAL_TIMEOUT_MS;
    for (size_t at = 0; !http_body_has_ended(&framing); at++) {
        if (at == received->length && receive_more(handshake) < 0)
            return;
        if (http_body_data_left(&framing) > 0)
            buf_add_char(body, received->data[at]);
        http_body_take(&framing, received->data + at, 1);
    }
}

static bool accepts_key(const char *head, const char *key)
{
    AUTO_FREE char *text = xasprintf("%s" ACCEPT_SUFFIX, key);
    AUTO_BUF struct buf expected = {0};
    unsigned char digest[SHA_DIGEST_LENGTH];

    SHA1((const unsigned char *)text, strlen(text), digest);
    buf_add_base64(&expected, digest, sizeof digest);
    return starts_with(http_head_find(head, "Sec-WebSocket-Accept:") ?: "", expected.data);
}

static void take_answer(struct api *api, struct api_call *call, struct handshake *handshake,
                        const char *key)
{
    struct buf *received = handshake->received;
    AUTO_BUF struct buf body = {0};
    size_t length = 0;
    int r = 0;

    while (length == 0 && (r = receive_more(handshake)) == 0)
        length = http_head_length(received->data, received->length);
    if (r < 0) {
        api_take_error(call, r, "no answer came");
        return;
    }
    AUTO_FREE char *head = xstrndup(received->data, length);
    int status = http_head_status(head);

    buf_drop_front(received, length);
    if (status == STATUS_SWITCHING_PROTOCOLS && accepts_key(head, key)) {
        call->status = status;
    } else if (status < 300) {
        api_take_error(call, -EPROTO, "the answer is no WebSocket; a proxy may be in the way");
    } else {
        receive_body(handshake, head, &body);
        api_take_answer(api, call, head, &body);
    }
}

static void attempt(struct api *api, struct api_call *call, void *context)
{
    struct handshake *handshake = context;
    struct raw_connection *connection = handshake->connection;
    AUTO_OWNED struct strvec headers = {0};
    AUTO_FREE char *url = api_describe(api, call, &headers);
    AUTO_BUF struct buf key = {0};
    unsigned char random[KEY_SIZE] = {0};

    raw_connection_close(connection);
    buf_clear(handshake->received);
    if (raw_connection_open(connection, url, call) < 0)
        return;
    RAND_bytes(random, sizeof random);
    buf_add_base64(&key, random, sizeof random);
    raw_connection_begin_request(connection, call->method, url, "HTTP/1.1", &headers);
    buf_printf(&connection->queued,
               "User-Agent: gym\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
               "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\n\r\n",
               key.data);
    call->was_sent = true;
    handshake->deadline = monotonic_ms() + TIMEOUT_MS;
    take_answer(api, call, handshake, key.data);
}

int websocket_handshake(struct api *api, struct api_call *call, struct raw_connection *connection,
                        struct buf *received)
{
    struct handshake handshake = {connection, received, .cancellation = call->cancellation};

    return api_retry(api, call, attempt, &handshake);
}
