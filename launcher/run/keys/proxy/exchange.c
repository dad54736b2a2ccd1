#include "run/keys/proxy/exchange.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "run/keys/answer_mask.h"
#include "run/keys/proxy/refresh.h"
#include "run/keys/proxy/server_connection.h"
#include "session/event_log.h"

#include <sys/param.h>

enum {
    MAX_KEPT_BODY = 4 << 20,
    MAX_LOGGED_PATH = 256,
    HTTP_NO_CONTENT = 204,
    HTTP_NOT_MODIFIED = 304,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_UPGRADE_REQUIRED = 426,
    HTTP_BAD_GATEWAY = 502,
};

/* A cookie can be a login, and the rest describe the connection to the server. */
static const char *const DROPPED_HEADERS[] = {
    "Set-Cookie:", "Connection:",       "Keep-Alive:",       "Transfer-Encoding:",
    "Alt-Svc:",    "Content-Encoding:", "Proxy-Connection:", "Trailer:",
};

/* The request's body. A small one is kept, so that it can be sent again. */
struct request_body {
    struct http_body rest;
    struct buf kept;
    size_t position; /* of the next byte to send */
    bool is_cut;     /* `kept` lacks some of what was read */
};

struct key_exchange {
    const struct session *session;
    const struct key_route *route;
    struct sandbox_client *client;
    const struct http_request *request;
    struct checked_request checked;
    struct request_body body;
    struct strvec secrets; /* that were sent: one for each header with a placeholder */
    struct answer_mask mask;
    bool may_repeat;

    struct buf head; /* of the answer, so far */
    long status;
    bool has_body;
    bool is_repeated; /* the answer was dropped, because the request goes out with a new token */
    bool has_answered;
};

static void exchange_clear(struct key_exchange *exchange)
{
    checked_request_clear(&exchange->checked);
    buf_clear(&exchange->body.kept);
    vec_free_items(&exchange->secrets);
    answer_mask_clear(&exchange->mask);
    buf_clear(&exchange->head);
}

/* The query is left out, since it may hold anyone's key. */
static void log_request(const struct key_exchange *exchange, long status, const char *reason)
{
    const char *path = exchange->request->path;
    AUTO_FREE char *shown =
        xstrndup(path, utf8_prefix(path, MIN(strcspn(path, "?"), MAX_LOGGED_PATH)));
    AUTO_JSON json_t *fields = allocated(json_object());

    json_set_text(fields, "host", exchange->route->endpoint.host);
    json_set_count(fields, "port", exchange->route->endpoint.port);
    json_set_text(fields, "method", exchange->request->method);
    json_set_text(fields, "path", shown);
    json_set_count(fields, "status", (uint64_t)status);
    if (reason)
        json_set_text(fields, "reason", reason);
    event_log_add(exchange->session, "request", fields);
}

/* Agents show the message of an error that has their provider's shape, and npm the status line. */
void exchange_refuse(struct sandbox_client *client, int status, const char *message)
{
    AUTO_FREE char *text = xasprintf("gym: %s", message);
    json_t *error = allocated(json_pack("{ss si}", "type", "gym_error", "code", status));
    AUTO_JSON json_t *object = allocated(json_pack("{ss so}", "type", "error", "error", error));
    AUTO_FREE char *phrase = quote_name(text);

    json_set_text(error, "message", text);
    AUTO_FREE char *body = allocated(json_dumps(object, JSON_COMPACT));
    AUTO_FREE char *answer = xasprintf("HTTP/1.1 %d %s\r\nContent-Type: application/json\r\n"
                                       "Content-Length: %zu\r\nConnection: close\r\n\r\n%s\n",
                                       status, phrase, strlen(body) + 1, body);
    client_write(client, answer, strlen(answer));
    client_finish(client);
}

static bool refuse(struct key_exchange *exchange, int status, const char *reason)
{
    AUTO_FREE char *message =
        xasprintf("the request to %s failed: %s", exchange->route->endpoint.host, reason);

    log_request(exchange, status, reason);
    exchange_refuse(exchange->client, status, message);
    return false;
}

static size_t read_body(char *bytes, size_t size, size_t count, void *context)
{
    struct key_exchange *exchange = context;
    struct request_body *body = &exchange->body;
    size_t length = size * count;

    if (!body->is_cut && body->position < body->kept.length) {
        length = MIN(length, body->kept.length - body->position);
        memcpy(bytes, body->kept.data + body->position, length);
    } else {
        ssize_t got = client_read_body(exchange->client, &body->rest, bytes, length);
        if (got < 0)
            return CURL_READFUNC_ABORT;
        length = (size_t)got;
        body->is_cut |= body->kept.length + length > MAX_KEPT_BODY;
        if (!body->is_cut)
            buf_add(&body->kept, bytes, length);
    }
    body->position += length;
    return length;
}

/* libcurl starts over if the server had closed the connection that it reused. */
static int rewind_body(void *context, curl_off_t offset, UNUSED int origin)
{
    struct request_body *body = &((struct key_exchange *)context)->body;

    if (body->is_cut || offset != 0)
        return CURL_SEEKFUNC_CANTSEEK;
    body->position = 0;
    return CURL_SEEKFUNC_OK;
}

/* Returns whether any secret is new. With `were_refused`, the server has refused those before. */
static bool find_secrets(struct key_exchange *exchange, bool were_refused, char **failure)
{
    AUTO_OWNED struct strvec before = exchange->secrets;
    struct log_capture capture;
    bool is_new = false;

    exchange->secrets = (struct strvec){0};
    log_capture_begin(&capture);
    VEC_EACH (const struct placeholder_header *, header, &exchange->checked.placeholders) {
        const char *refused = were_refused ? vec_at(&before, header_at) : NULL;
        char *secret = NULL;
        if (credential_current_secret(header->credential, refused, &secret) < 0)
            break;
        is_new |= !refused || strcmp(secret, refused) != 0;
        vec_push(&exchange->secrets, secret);
    }
    AUTO_FREE char *messages = log_capture_end(&capture);
    if (exchange->secrets.count == exchange->checked.placeholders.count)
        return is_new;
    *failure = TAKE_PTR(messages);
    return false;
}

static bool send_head(struct key_exchange *exchange)
{
    AUTO_BUF struct buf head = {0};

    log_request(exchange, exchange->status, NULL);
    answer_mask_take(&exchange->mask, exchange->head.data, exchange->head.length, &head);
    answer_mask_flush(&exchange->mask, &head);
    if (exchange->has_body && !exchange->request->ends_connection)
        buf_add_string(&head, "Transfer-Encoding: chunked\r\n");
    if (exchange->request->ends_connection)
        buf_add_string(&head, "Connection: close\r\n");
    buf_add_string(&head, "\r\n");
    exchange->has_answered = true;
    return client_write(exchange->client, head.data, head.length);
}

static bool end_head(struct key_exchange *exchange)
{
    AUTO_FREE char *unused = NULL;

    /* An interim answer, such as 100 Continue, is followed by the real one. */
    if (exchange->status < 200)
        return true;
    exchange->is_repeated = exchange->status == HTTP_UNAUTHORIZED && exchange->may_repeat &&
                            !exchange->body.is_cut && find_secrets(exchange, true, &unused);
    return !exchange->is_repeated && send_head(exchange);
}

static bool is_dropped(const struct key_exchange *exchange, const char *line)
{
    for (size_t i = 0; i < LENGTH(DROPPED_HEADERS); i++) {
        if (strncasecmp(line, DROPPED_HEADERS[i], strlen(DROPPED_HEADERS[i])) == 0)
            return true;
    }
    /* Decoding and masking change a body's length. */
    return exchange->has_body &&
           strncasecmp(line, "Content-Length:", strlen("Content-Length:")) == 0;
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    struct key_exchange *exchange = context;
    AUTO_FREE char *line = xstrndup(bytes, size * count);

    line[strcspn(line, "\r\n")] = '\0';
    if (exchange->has_answered) /* a trailer */
        return size * count;
    if (!*line)
        return end_head(exchange) ? size * count : 0;
    if (starts_with(line, "HTTP/")) {
        exchange->status = strtol(strchrnul(line, ' '), NULL, 10);
        exchange->has_body = strcmp(exchange->request->method, "HEAD") != 0 &&
                             exchange->status != HTTP_NO_CONTENT &&
                             exchange->status != HTTP_NOT_MODIFIED;
        exchange->head.length = 0;
        buf_printf(&exchange->head, "HTTP/1.1%s\r\n", strchrnul(line, ' '));
    } else if (!is_dropped(exchange, line)) {
        buf_printf(&exchange->head, "%s\r\n", line);
    }
    return exchange->head.length > MAX_HEAD_SIZE ? 0 : size * count;
}

static bool send_data(struct key_exchange *exchange, const struct buf *data, bool is_last)
{
    AUTO_BUF struct buf chunk = {0};

    if (exchange->request->ends_connection)
        return client_write(exchange->client, data->data, data->length);
    if (data->length > 0) {
        buf_printf(&chunk, "%zx\r\n", data->length);
        buf_add(&chunk, data->data, data->length);
        buf_add_string(&chunk, "\r\n");
    }
    if (is_last)
        buf_add_string(&chunk, "0\r\n\r\n");
    return client_write(exchange->client, chunk.data, chunk.length);
}

static size_t take_data(char *bytes, size_t size, size_t count, void *context)
{
    struct key_exchange *exchange = context;
    AUTO_BUF struct buf masked = {0};

    answer_mask_take(&exchange->mask, bytes, size * count, &masked);
    return send_data(exchange, &masked, false) ? size * count : 0;
}

/* gym sets no time limit, because a model may think for long. The client's own ends a stall. */
static int check_client(void *context, UNUSED curl_off_t download_size,
                        UNUSED curl_off_t downloaded, UNUSED curl_off_t upload_size,
                        UNUSED curl_off_t uploaded)
{
    return client_has_gone(((const struct key_exchange *)context)->client);
}

/* libcurl takes "NAME:" as an order to leave its own header out, and "NAME;" as an empty one. */
static struct curl_slist *list_headers(struct key_exchange *exchange)
{
    struct curl_slist *list = curl_slist_append(curl_slist_append(NULL, "Expect:"), "Accept:");

    VEC_EACH (const char *, line, &exchange->checked.headers) {
        AUTO_FREE char *empty = xasprintf("%.*s;", (int)strcspn(line, ":"), line);
        list = curl_slist_append(list, ends_with(line, ": ") ? empty : line);
    }
    VEC_EACH (const struct placeholder_header *, header, &exchange->checked.placeholders) {
        const char *secret = exchange->secrets.items[header_at];
        AUTO_FREE char *value = placeholder_header_fill(header, secret);
        /* A line end in a stored secret must not start another header. */
        AUTO_FREE char *line =
            xasprintf("%s: %.*s", header->name, (int)strcspn(value, "\r\n"), value);
        list = curl_slist_append(list, line);
        answer_mask_add(&exchange->mask, secret, header->credential->placeholder);
        if (!strstr(value, secret))
            answer_mask_add(&exchange->mask, strrchr(value, ' ') + 1,
                            strrchr(header->value, ' ') + 1);
    }
    return allocated(list);
}

static CURLcode send_request(struct key_exchange *exchange, char error[static CURL_ERROR_SIZE])
{
    const struct http_request *request = exchange->request;
    const struct key_route *route = exchange->route;
    /* The client's spelling of the host is the one that the server's certificate has. */
    AUTO_FREE char *url = xasprintf("%s://%s%s", route->is_secure ? "https" : "http",
                                    endpoint_format(&request->target).text, request->path);
    AUTO_SERVER_CONNECTION CURL *handle =
        server_connection_take(url, &route->endpoint, route->is_secure);
    struct curl_slist *headers = list_headers(exchange);

    if (request->has_body) {
        curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE,
                         request->body.part == BODY_COUNTED ? (curl_off_t)request->body.left : -1);
    }
    if (strcmp(request->method, "HEAD") == 0)
        curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, error);
    curl_easy_setopt(handle, CURLOPT_READFUNCTION, read_body);
    curl_easy_setopt(handle, CURLOPT_READDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, rewind_body);
    curl_easy_setopt(handle, CURLOPT_SEEKDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_data);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, check_client);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, exchange);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    exchange->body.position = 0;
    CURLcode code = curl_easy_perform(handle);
    curl_slist_free_all(headers);
    return code;
}

/* An answer that broke off gets no last chunk, so that it cannot pass for a whole one. */
static bool relay(struct key_exchange *exchange)
{
    char error[CURL_ERROR_SIZE] = "";
    AUTO_BUF struct buf rest = {0};

    exchange->may_repeat = true;
    CURLcode code = send_request(exchange, error);
    if (exchange->is_repeated) {
        exchange->may_repeat = false;
        code = send_request(exchange, error);
    }
    if (!exchange->has_answered && code == CURLE_ABORTED_BY_CALLBACK)
        return refuse(exchange, HTTP_BAD_GATEWAY, "the client gave up before an answer came");
    if (!exchange->has_answered)
        return refuse(exchange, HTTP_BAD_GATEWAY, *error ? error : curl_easy_strerror(code));
    if (code != CURLE_OK)
        return false;
    answer_mask_flush(&exchange->mask, &rest);
    if (exchange->has_body && !send_data(exchange, &rest, true))
        return false;
    if (!exchange->request->ends_connection && http_body_has_ended(&exchange->body.rest))
        return true;
    client_finish(exchange->client);
    return false;
}

bool exchange_serve(const struct session *session, const struct credential_vec *credentials,
                    const struct key_route *route, struct sandbox_client *client,
                    struct http_request *request)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    AUTO(exchange_clear)
    struct key_exchange exchange = {session, route, client, request, .body.rest = request->body};
    AUTO_FREE char *failure = NULL;

    /* No path could be checked inside a WebSocket. This status makes clients fall back on HTTP. */
    if (request->wants_websocket)
        return refuse(&exchange, HTTP_UPGRADE_REQUIRED,
                      "a host with a credential takes no WebSocket");
    request_check(credentials, route, request, &exchange.checked);
    if (exchange.checked.refusal)
        return refuse(&exchange, HTTP_FORBIDDEN, exchange.checked.refusal);
    find_secrets(&exchange, false, &failure);
    if (failure)
        return refuse(&exchange, HTTP_UNAUTHORIZED, failure);
    if (request->expects_continue && !client_write(client, go_on, strlen(go_on)))
        return false;
    return relay(&exchange);
}
