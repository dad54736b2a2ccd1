/* What the proxy reads: an input is taken as a client's request, and as a server's answer. */
#include "fuzz.h"
#include "run/net/http.h"

/* As the proxy does: all that has come is parsed again, until that gives a result. */
static enum request_status parse_in_pieces(const struct buf *input, struct http_request *request)
{
    struct pieces pieces = pieces_of(input->data, input->length);
    enum request_status status = REQUEST_PARTIAL;
    AUTO_BUF struct buf received = {0};

    while (status == REQUEST_PARTIAL && next_piece(&pieces)) {
        buf_add(&received, pieces.at, pieces.length);
        status = http_request_parse(received.data, received.length, request);
    }
    return status;
}

static bool same_endpoint(const struct endpoint *a, const struct endpoint *b)
{
    return strcmp(a->host, b->host) == 0 && a->port == b->port;
}

static void require_same_request(const struct http_request *a, const struct http_request *b)
{
    require(a->tunnel == b->tunnel && same_endpoint(&a->target, &b->target));
    if (a->tunnel)
        return;
    require(strcmp(a->method, b->method) == 0 && same_bytes(&a->headers, &b->headers));
    require(a->body.part == b->body.part && a->body.left == b->body.left);
}

static void check_target(const struct endpoint *target)
{
    struct endpoint again;

    require(target->port != 0 && *target->host);
    require(!target->host[strspn(target->host, "abcdefghijklmnopqrstuvwxyz0123456789.-_:")]);
    require(endpoint_parse(endpoint_format(target).text, &again) && same_endpoint(target, &again));
}

/* One head, one host, and no line that two servers could end in two places. */
static void check_head(const struct buf *head)
{
    size_t hosts = 0;

    require(http_head_length(head->data, head->length) == head->length);
    for (const char *at = head->data; *at; at++) {
        require((at[0] == '\r') == (at[1] == '\n'));
        hosts += *at == '\n' && strncasecmp(at + 1, "Host:", strlen("Host:")) == 0;
    }
    require(hosts == 1);
}

/* The user's own proxy must read in it what was checked here. */
static void check_passed_on(const struct http_request *request)
{
    AUTO_HTTP_REQUEST struct http_request again = {0};
    AUTO_BUF struct buf head = {0};

    http_request_format(request, "", &head);
    check_head(&head);
    if (head.length > MAX_HEAD_SIZE)
        return;
    require(http_request_parse(head.data, head.length, &again) == REQUEST_COMPLETE);
    require_same_request(request, &again);
}

static void check_body(struct http_body whole, const char *bytes, size_t length)
{
    struct pieces pieces = pieces_of(bytes, length);
    struct http_body body = whole;
    size_t taken = 0;

    while (next_piece(&pieces))
        taken += http_body_take(&body, pieces.at, pieces.length);
    require(taken == http_body_take(&whole, bytes, length));
    require(body.part == whole.part && body.left == whole.left);
}

static void check_request(const struct buf *input)
{
    AUTO_HTTP_REQUEST struct http_request request = {0};
    AUTO_HTTP_REQUEST struct http_request joined = {0};
    enum request_status status = http_request_parse(input->data, input->length, &request);

    require(parse_in_pieces(input, &joined) == status);
    require(status != REQUEST_PARTIAL || input->length < MAX_HEAD_SIZE);
    if (status != REQUEST_COMPLETE)
        return;
    require(request.length == joined.length && request.length <= MAX_HEAD_SIZE);
    require_same_request(&request, &joined);
    check_target(&request.target);
    check_passed_on(&request);
    check_body(request.body, input->data + request.length, input->length - request.length);
}

static void pass_reply(const struct buf *input, bool in_pieces, struct buf *out)
{
    struct pieces pieces = pieces_of(input->data, input->length);
    struct http_response response = {0};

    while (in_pieces && next_piece(&pieces)) {
        http_response_take(&response, pieces.at, pieces.length, out);
        require(response.buffered.length <= MAX_HEAD_SIZE);
    }
    if (!in_pieces)
        http_response_take(&response, input->data, input->length, out);
    http_response_take(&response, "", 0, out);
    require(response.buffered.length == 0);
}

static void check_reply(const struct buf *input)
{
    AUTO_BUF struct buf whole = {0};
    AUTO_BUF struct buf joined = {0};

    pass_reply(input, false, &whole);
    pass_reply(input, true, &joined);
    require(same_bytes(&whole, &joined));
    require(same_bytes(&whole, input) || memmem(whole.data, whole.length, "close\r\n\r\n", 9));
}

void fuzz_one(const struct buf *input)
{
    check_request(input);
    check_reply(input);
}
