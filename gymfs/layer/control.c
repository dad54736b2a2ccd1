#include "layer/control.h"

#include "base/alloc.h"
#include "base/buf.h"
#include "base/log.h"
#include "base/socket.h"

#include <string.h>

enum {
    LONGEST_MESSAGE = 1 << 30,
    CHUNK = 64 * 1024,
};

int control_listen(const struct session *session)
{
    return socket_listen_in(session->dir_fd, CONTROL_NAME, SOCK_STREAM | SOCK_NONBLOCK);
}

int control_send(int fd, const json_t *message)
{
    AUTO_FREE char *line = allocated(json_dumps(message, JSON_COMPACT));
    size_t length = strlen(line) + 1;

    line[length - 1] = '\n';
    for (size_t done = 0; done < length;) {
        ssize_t n = send(fd, line + done, length - done, MSG_NOSIGNAL);
        if (n < 0 && errno != EINTR)
            return negative_errno();
        done += n < 0 ? 0 : (size_t)n;
    }
    return 0;
}

int control_receive(int fd, json_t **message)
{
    AUTO_BUF struct buf line = {0};

    for (const char *end = NULL; !end;) {
        char *chunk = buf_reserve(&line, CHUNK);
        ssize_t n = TEMP_FAILURE_RETRY(recv(fd, chunk, CHUNK, 0));
        if (n <= 0)
            return n == 0 ? -ECONNRESET : negative_errno();
        end = memchr(chunk, '\n', (size_t)n);
        buf_advance(&line, (size_t)(end ? end - chunk : n));
        if (line.length > LONGEST_MESSAGE)
            return -EPROTO;
    }
    AUTO_JSON json_t *parsed = json_loadb(line.data, line.length, 0, NULL);
    if (!json_is_object(parsed))
        return -EPROTO;
    *message = TAKE_PTR(parsed);
    return 0;
}

/* Returns the connection. */
static int converse(const struct session *session, const json_t *request, json_t **reply)
{
    AUTO_CLOSE int fd = socket_connect_in(session->dir_fd, CONTROL_NAME, SOCK_STREAM);
    AUTO_JSON json_t *answer = NULL;

    if (fd < 0)
        return fd;
    int r = control_send(fd, request);
    /* A daemon that refuses the caller may have answered and hung up already. */
    if (r == 0 || r == -EPIPE)
        r = control_receive(fd, &answer);
    if (r == 0)
        r = -(int)json_get_count(answer, "errno");
    if (r == -EKEYREJECTED)
        return fail(-EPERM,
                    "session %s answers only the user who started it, from outside any sandbox or "
                    "container",
                    session->name);
    if (r < 0)
        return r == -EPIPE || r == -ECONNRESET ? -ECONNREFUSED : r;
    if (reply)
        *reply = TAKE_PTR(answer);
    return take_fd(&fd);
}

int control_call(const struct session *session, const json_t *request, json_t **reply)
{
    AUTO_CLOSE int fd = converse(session, request, reply);

    return fd < 0 ? fd : 0;
}

int control_pause(const struct session *session)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "pause"));

    return converse(session, request, NULL);
}
