#include "run/net/http_response.h"

#include "run/net/http_request.h"

#include <string.h>
#include <sys/param.h>

/* In any letter case. */
static bool begins(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

static bool may_be_head(const struct buf *held)
{
    size_t known = MIN(held->length, strlen("HTTP/"));

    return strncmp(held->data, "HTTP/", known) == 0;
}

/* Such as 100 Continue: the real answer follows it. */
static bool is_interim(const char *head)
{
    return begins(head + strcspn(head, " \n"), " 1");
}

static void add_closing_head(const char *head, size_t length, struct buf *out)
{
    for (const char *line = head, *next;; line = next) {
        next = (const char *)rawmemchr(line, '\n') + 1;
        if (next == head + length)
            break;
        if (!begins(line, "Connection:") && !begins(line, "Proxy-Connection:") &&
            !begins(line, "Keep-Alive:"))
            buf_add(out, line, (size_t)(next - line));
    }
    buf_add_string(out, "Connection: close\r\n\r\n");
}

/* False if no whole head is held. */
static bool pass_head(struct http_response *reply, struct buf *out)
{
    struct buf *held = &reply->held;
    size_t length =
        may_be_head(held) ? head_length(held->data, MIN(held->length, MAX_HEAD_SIZE)) : 0;

    if (length == 0)
        return false;
    reply->past_head = !is_interim(held->data);
    if (reply->past_head)
        add_closing_head(held->data, length, out);
    else
        buf_add(out, held->data, length);
    held->length -= length;
    memmove(held->data, held->data + length, held->length + 1);
    return true;
}

void http_response_take(struct http_response *reply, const char *bytes, size_t length,
                        struct buf *out)
{
    struct buf *held = &reply->held;

    buf_add(held, bytes, length);
    while (!reply->past_head && pass_head(reply, out))
        continue;
    reply->past_head |= length == 0 || held->length > MAX_HEAD_SIZE || !may_be_head(held);
    if (reply->past_head) {
        buf_add(out, held->data, held->length);
        buf_clear(held);
    }
}
