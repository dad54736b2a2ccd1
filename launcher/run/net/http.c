#include "run/net/http.h"

#include "lib/alloc.h"
#include "lib/units.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define TOKEN_CHARACTERS                                                                           \
    "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* These headers are meant for this proxy, or are written anew. */
static const char *const DROPPED_HEADERS[] = {
    "Connection", "Host", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "TE", "Upgrade",
};

size_t http_head_length(const char *bytes, size_t length)
{
    const char *end = bytes + length;

    for (const char *at = bytes; at < end && (at = memchr(at, '\n', (size_t)(end - at)));) {
        at++;
        at += at < end && *at == '\r';
        if (at < end && *at == '\n')
            return (size_t)(at + 1 - bytes);
    }
    return 0;
}

static bool has_stray_control(const char *head, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)head[i];
        bool ends_line = c == '\n' || (c == '\r' && head[i + 1] == '\n');
        if ((c < ' ' || c == 0x7f) && c != '\t' && !ends_line)
            return true;
    }
    return false;
}

static bool is_token(const char *text)
{
    return *text && !text[strspn(text, TOKEN_CHARACTERS)];
}

/* Cuts the next line out of a head, which always ends in an empty one. */
static char *take_line(char **rest)
{
    char *line = strsep(rest, "\n");

    *strchrnul(line, '\r') = '\0';
    return line;
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && strchr(" \t", end[-1]);)
        *--end = '\0';
    return text;
}

static enum request_status take_target(struct http_request *request, const char *target)
{
    struct url url;

    if (request->tunnel) {
        if (!endpoint_parse(target, &url.endpoint) || !url.endpoint.port)
            return REQUEST_BAD_HOST;
        request->target = url.endpoint;
        return REQUEST_COMPLETE;
    }
    if (strncasecmp(target, "http://", strlen("http://")) != 0 || strchr(target, '\t'))
        return REQUEST_MALFORMED;
    if (!url_parse(target, &url) || url.user)
        return REQUEST_BAD_HOST;
    request->target = url.endpoint;
    request->path = url.path;
    return REQUEST_COMPLETE;
}

static enum request_status take_first_line(struct http_request *request, char *line, bool is_direct)
{
    request->method = strsep(&line, " ");
    const char *target = strsep(&line, " ");
    request->version = line;

    if (!line || !is_token(request->method) ||
        (strcmp(line, "HTTP/1.1") != 0 && strcmp(line, "HTTP/1.0") != 0))
        return REQUEST_MALFORMED;
    request->tunnel = strcasecmp(request->method, "CONNECT") == 0;
    request->ends_connection = strcmp(line, "HTTP/1.0") == 0;
    if (!is_direct)
        return take_target(request, target);
    request->path = target;
    return *target == '/' && !strpbrk(target, "\t#") && !request->tunnel ? REQUEST_COMPLETE
                                                                         : REQUEST_MALFORMED;
}

/* A body's end may be stated once, and in a way that the request's version knows. */
static bool take_length_header(struct http_request *request, const char *name, const char *value)
{
    bool chunked = strcasecmp(name, "Transfer-Encoding") == 0;

    if (!chunked && strcasecmp(name, "Content-Length") != 0)
        return true;
    if (request->has_body)
        return false;
    request->has_body = true;
    request->body.part = chunked ? BODY_SIZE_START : BODY_COUNTED;
    if (chunked)
        return strcasecmp(value, "chunked") == 0 && strcmp(request->version, "HTTP/1.1") == 0;
    return count_parse(value, &request->body.left) == 0;
}

static void keep_header(struct http_request *request, const char *name, const char *value)
{
    for (size_t i = 0; i < LENGTH(DROPPED_HEADERS); i++) {
        if (strcasecmp(name, DROPPED_HEADERS[i]) == 0)
            return;
    }
    buf_printf(&request->headers, "%s: %s\r\n", name, value);
}

static void note_header(struct http_request *request, const char *name, const char *value)
{
    request->ends_connection |= strcasecmp(name, "Connection") == 0 && strcasestr(value, "close");
    request->expects_continue |= strcasecmp(name, "Expect") == 0;
    request->wants_websocket |= strcasecmp(name, "Upgrade") == 0 && strcasestr(value, "websocket");
}

static enum request_status take_headers(struct http_request *request, char *rest, bool is_direct)
{
    size_t hosts = 0;

    for (char *line; *(line = take_line(&rest));) {
        const char *name = strsep(&line, ":");
        if (!line || !is_token(name))
            return REQUEST_MALFORMED;
        const char *value = trim(line);
        if (!take_length_header(request, name, value))
            return REQUEST_MALFORMED;
        if (is_direct && strcasecmp(name, "Host") == 0 &&
            (++hosts > 1 || !endpoint_parse(value, &request->target)))
            return REQUEST_BAD_HOST;
        note_header(request, name, value);
        keep_header(request, name, value);
    }
    return is_direct && hosts == 0 ? REQUEST_BAD_HOST : REQUEST_COMPLETE;
}

static enum request_status parse(const char *bytes, size_t length, bool is_direct,
                                 struct http_request *request)
{
    request->length = http_head_length(bytes, length < MAX_HEAD_SIZE ? length : MAX_HEAD_SIZE);
    if (request->length == 0)
        return length < MAX_HEAD_SIZE ? REQUEST_PARTIAL : REQUEST_TOO_LARGE;
    if (has_stray_control(bytes, request->length))
        return REQUEST_MALFORMED;
    char *rest = request->text = xstrndup(bytes, request->length);
    enum request_status status = take_first_line(request, take_line(&rest), is_direct);

    return status == REQUEST_COMPLETE ? take_headers(request, rest, is_direct) : status;
}

enum request_status http_request_parse(const char *bytes, size_t length,
                                       struct http_request *request)
{
    return parse(bytes, length, false, request);
}

enum request_status http_request_parse_direct(const char *bytes, size_t length,
                                              struct http_request *request)
{
    return parse(bytes, length, true, request);
}

void http_request_format(const struct http_request *request, const char *authorization,
                         struct buf *head)
{
    struct endpoint target = request->target;

    if (!request->tunnel && target.port == HTTP_PORT)
        target.port = 0;
    struct endpoint_text host = endpoint_format(&target);
    if (request->tunnel) {
        if (authorization)
            buf_printf(head, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", host.text, host.text,
                       authorization);
        return;
    }
    buf_printf(head, "%s ", request->method);
    if (authorization)
        buf_printf(head, "http://%s", host.text);
    buf_printf(head, "%s%s %s\r\nHost: %s\r\n%s%sConnection: close\r\n\r\n",
               *request->path == '/' ? "" : "/", request->path, request->version, host.text,
               request->headers.data ?: "", authorization ?: "");
}

void http_request_clear(struct http_request *request)
{
    free(request->text);
    buf_clear(&request->headers);
    *request = (struct http_request){0};
}

static bool add_digit(struct http_body *body, unsigned char c)
{
    if (!isxdigit(c) || body->left >> 56)
        return false;
    body->left = body->left * 16 + (unsigned)(isdigit(c) ? c - '0' : tolower(c) - 'a' + 10);
    body->part = BODY_SIZE;
    return true;
}

static bool expect(struct http_body *body, bool found, enum body_part next)
{
    body->part = next;
    return found;
}

static bool take_chunk_framing(struct http_body *body, unsigned char c)
{
    switch (body->part) {
    case BODY_SIZE_START:
        return add_digit(body, c);
    case BODY_SIZE:
        return add_digit(body, c) || expect(body, c == '\r', BODY_SIZE_LF);
    case BODY_SIZE_LF:
        return expect(body, c == '\n', body->left ? BODY_CHUNK : BODY_LAST_CR);
    case BODY_CHUNK:
        return expect(body, c == '\r', BODY_CHUNK_LF);
    case BODY_CHUNK_LF:
        return expect(body, c == '\n', BODY_SIZE_START);
    case BODY_LAST_CR:
        return expect(body, c == '\r', BODY_LAST_LF);
    case BODY_LAST_LF:
        return expect(body, c == '\n', BODY_COUNTED);
    default:
        return false;
    }
}

bool http_body_has_ended(const struct http_body *body)
{
    return body->part == BODY_COUNTED && body->left == 0;
}

uint64_t http_body_data_left(const struct http_body *body)
{
    return body->part == BODY_COUNTED || body->part == BODY_CHUNK ? body->left : 0;
}

size_t http_body_take(struct http_body *body, const char *bytes, size_t length)
{
    size_t taken = 0;

    while (taken < length) {
        if (http_body_data_left(body) > 0) {
            size_t count = length - taken < body->left ? length - taken : (size_t)body->left;
            body->left -= count;
            taken += count;
        } else if (take_chunk_framing(body, (unsigned char)bytes[taken])) {
            taken++;
        } else {
            *body = (struct http_body){0};
            break;
        }
    }
    return taken;
}

static bool starts_with_any_case(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

static bool may_be_head(const struct buf *buffered)
{
    size_t known = MIN(buffered->length, strlen("HTTP/"));

    return strncmp(buffered->data, "HTTP/", known) == 0;
}

/* An interim head, such as 100 Continue, is followed by the real one. */
static bool is_interim(const char *head)
{
    return starts_with_any_case(head + strcspn(head, " \n"), " 1");
}

static void add_closing_head(const char *head, size_t length, struct buf *out)
{
    for (const char *line = head, *next;; line = next) {
        next = (const char *)rawmemchr(line, '\n') + 1;
        if (next == head + length)
            break;
        if (!starts_with_any_case(line, "Connection:") &&
            !starts_with_any_case(line, "Proxy-Connection:") &&
            !starts_with_any_case(line, "Keep-Alive:"))
            buf_add(out, line, (size_t)(next - line));
    }
    buf_add_string(out, "Connection: close\r\n\r\n");
}

/* Returns false if no whole head is buffered. */
static bool pass_head(struct http_response *response, struct buf *out)
{
    struct buf *buffered = &response->buffered;
    size_t length = may_be_head(buffered)
                        ? http_head_length(buffered->data, MIN(buffered->length, MAX_HEAD_SIZE))
                        : 0;

    if (length == 0)
        return false;
    response->past_head = !is_interim(buffered->data);
    if (response->past_head)
        add_closing_head(buffered->data, length, out);
    else
        buf_add(out, buffered->data, length);
    buffered->length -= length;
    memmove(buffered->data, buffered->data + length, buffered->length + 1);
    return true;
}

void http_response_take(struct http_response *response, const char *bytes, size_t length,
                        struct buf *out)
{
    struct buf *buffered = &response->buffered;

    buf_add(buffered, bytes, length);
    while (!response->past_head && pass_head(response, out))
        continue;
    response->past_head |=
        length == 0 || buffered->length > MAX_HEAD_SIZE || !may_be_head(buffered);
    if (response->past_head) {
        buf_add(out, buffered->data, buffered->length);
        buf_clear(buffered);
    }
}
