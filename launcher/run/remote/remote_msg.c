#include "run/remote/remote_msg.h"

#include "lib/alloc.h"
#include "lib/log.h"

#include <sys/socket.h>

int remote_msg_send(int fd, enum remote_msg_kind kind, const void *bytes, size_t length)
{
    const struct remote_msg_header header = {kind, (uint32_t)length};
    AUTO_BUF struct buf packet = {0};

    if (length > MAX_MSG_LENGTH)
        return -EMSGSIZE;
    buf_add(&packet, &header, sizeof header);
    if (length > 0)
        buf_add(&packet, bytes, length);
    for (size_t at = 0; at < packet.length;) {
        ssize_t sent =
            TEMP_FAILURE_RETRY(send(fd, packet.data + at, packet.length - at, MSG_NOSIGNAL));
        if (sent < 0)
            return -EPIPE;
        at += (size_t)sent;
    }
    return 0;
}

static int receive_all(int fd, void *bytes, size_t length)
{
    for (size_t at = 0; at < length;) {
        ssize_t got = TEMP_FAILURE_RETRY(recv(fd, (char *)bytes + at, length - at, 0));
        if (got <= 0)
            return -EPIPE;
        at += (size_t)got;
    }
    return 0;
}

int remote_msg_receive(int fd, struct remote_msg *msg)
{
    struct remote_msg_header header;
    int r = receive_all(fd, &header, sizeof header);

    if (r < 0)
        return r;
    if (header.kind > MSG_STDERR || header.length > MAX_MSG_LENGTH)
        return -EPROTO;
    msg->kind = header.kind;
    msg->body.length = 0;
    r = receive_all(fd, buf_reserve(&msg->body, header.length), header.length);
    buf_advance(&msg->body, r < 0 ? 0 : header.length);
    return r;
}

void remote_msg_clear(struct remote_msg *msg)
{
    buf_clear(&msg->body);
}

int remote_msg_send_json(int fd, enum remote_msg_kind kind, const json_t *value)
{
    AUTO_FREE char *text = allocated(json_dumps(value, JSON_COMPACT));

    return remote_msg_send(fd, kind, text, strlen(text));
}

json_t *remote_msg_json(const struct remote_msg *msg)
{
    AUTO_JSON json_t *value = json_loadb(msg->body.data, msg->body.length, 0, NULL);

    return json_is_object(value) ? json_incref(value) : NULL;
}

int remote_msg_send_result(int fd, int error, json_t *fields)
{
    AUTO_JSON json_t *result = fields ? json_incref(fields) : allocated(json_object());

    if (error < 0)
        json_set_count(result, "errno", (uint64_t)-error);
    return remote_msg_send_json(fd, MSG_RESULT, result);
}

int remote_msg_await_result(int fd, const char *peer, json_t **result)
{
    AUTO_REMOTE_MSG struct remote_msg msg = {0};
    int r;

    while ((r = remote_msg_receive(fd, &msg)) == 0 && msg.kind == MSG_NOTICE)
        log_forward(msg.body.data);
    AUTO_JSON json_t *fields = r == 0 && msg.kind == MSG_RESULT ? remote_msg_json(&msg) : NULL;
    if (!fields)
        return fail(-EPIPE, "%s has stopped; start gym again, and it goes on from the session",
                    peer);
    if (result)
        *result = json_incref(fields);
    return -(int)(json_get_count(fields, "errno") & 0xfff);
}

static ssize_t send_notice(void *cookie, const char *bytes, size_t length)
{
    remote_msg_send(*(int *)cookie, MSG_NOTICE, bytes, length);
    return (ssize_t)length;
}

static int free_cookie(void *cookie)
{
    free(cookie);
    return 0;
}

FILE *remote_msg_open_notices(int fd)
{
    FILE *sink = allocated(fopencookie(
        NEW(int, fd), "w", (cookie_io_functions_t){.write = send_notice, .close = free_cookie}));

    setlinebuf(sink);
    return sink;
}
