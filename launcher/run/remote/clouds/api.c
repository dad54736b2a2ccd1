#include "run/remote/clouds/api.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/hash.h"

#include <sys/param.h>

enum {
    TIMEOUT_S = 60,
    MAX_ANSWER_SIZE = 4 << 20,
    MAX_IDLE_CLIENTS = 8,

    MAX_ATTEMPTS = 5,
    FIRST_PAUSE_MS = 200,
    MAX_DOUBLINGS = 4,
    /* No attempt begins later than this after the first. */
    MAX_RETRY_MS = 60 * 1000,
};

void api_init(struct api *api, const char *title, const char *key_variable)
{
    *api = (struct api){title, key_variable, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static void forget_server(struct api *api)
{
    free(api->url);
    free(api->secret);
    vec_free_items(&api->headers);
}

void api_set_server(struct api *api, const char *url, const char *headers, const char *secret)
{
    size_t length = strlen(url);

    while (length > 0 && url[length - 1] == '/')
        length--;
    pthread_mutex_lock(&api->lock);
    forget_server(api);
    api->url = xstrndup(url, length);
    api->secret = xstrdup(secret);
    for (const char *end; (end = strchr(headers, '\n')); headers = end + 1)
        vec_push(&api->headers, xstrndup(headers, (size_t)(end - headers)));
    pthread_mutex_unlock(&api->lock);
}

void api_clear(struct api *api)
{
    forget_server(api);
    VEC_EACH (struct http_client *, client, &api->idle)
        http_client_free(client);
    vec_clear(&api->idle);
}

static void forget_outcome(struct api_call *call)
{
    json_decref(TAKE_PTR(call->answer));
    free(TAKE_PTR(call->message));
    buf_clear(&call->head);
    call->error = call->status = 0;
    call->was_sent = false;
}

void api_call_clear(struct api_call *call)
{
    forget_outcome(call);
    json_decref(TAKE_PTR(call->json));
}

char *api_describe(struct api *api, const struct api_call *call, struct strvec *headers)
{
    pthread_mutex_lock(&api->lock);
    char *url = xasprintf("%s%s", api->url, call->path);
    strvec_push_copies(headers, &api->headers);
    pthread_mutex_unlock(&api->lock);

    if (call->header)
        vec_push(headers, xstrdup(call->header));
    return url;
}

static void set_body(struct http_client *client, const struct api_call *call,
                     struct strvec *headers)
{
    AUTO_FREE char *text = call->json ? allocated(json_dumps(call->json, JSON_COMPACT)) : NULL;

    if (call->body) {
        curl_easy_setopt(client->easy, CURLOPT_POSTFIELDSIZE, (long)call->body->length);
        curl_easy_setopt(client->easy, CURLOPT_POSTFIELDS, call->body->data);
    } else if (text || strcmp(call->method, "POST") == 0) {
        curl_easy_setopt(client->easy, CURLOPT_COPYPOSTFIELDS, text ?: "");
    }
    /* A header without a value takes libcurl's own away. "Expect" would cost a round trip. */
    const char *type = call->content_type ?: call->body || text ? "application/json" : "";
    vec_push(headers, xasprintf("Content-Type: %s", type));
    vec_push(headers, xstrdup("Expect:"));
}

static void begin(struct api *api, const struct api_call *call, struct http_client *client)
{
    AUTO_OWNED struct strvec headers = {0};
    AUTO_FREE char *url = api_describe(api, call, &headers);

    http_client_begin(client, url);
    set_body(client, call, &headers);
    VEC_EACH (const char *, header, &headers)
        client->headers = allocated(curl_slist_append(client->headers, header));
    curl_easy_setopt(client->easy, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(client->easy, CURLOPT_CUSTOMREQUEST, call->method);
}

static bool is_success(int status)
{
    return status >= 200 && status < 300;
}

static void perform(struct api *api, struct api_call *call, struct http_client *client,
                    bool is_stream)
{
    int64_t deadline = call->timeout_s == API_NO_TIMEOUT
                           ? NO_DEADLINE
                           : monotonic_ms() + (call->timeout_s ?: TIMEOUT_S) * 1000;
    int r = 0;

    begin(api, call, client);
    while (r == 0 && !client->is_done && client->body.length <= MAX_ANSWER_SIZE &&
           !(is_stream && is_success(client->status)))
        r = http_client_wait(client, deadline, call->cancellation);
    call->was_sent = client->was_sent;
    if (is_stream && is_success(client->status))
        call->status = client->status;
    else if (client->body.length > MAX_ANSWER_SIZE)
        api_take_error(call, -EMSGSIZE, "the answer is too large");
    else if (r < 0 || client->status == 0)
        api_take_error(call, r ?: -ECONNRESET, client->error);
    else
        api_take_answer(api, call, client->head.data, &client->body);
}

static void attempt_whole(struct api *api, struct api_call *call, UNUSED void *context)
{
    pthread_mutex_lock(&api->lock);
    struct http_client *client = vec_pop(&api->idle);
    pthread_mutex_unlock(&api->lock);

    client = client ?: http_client_new();
    perform(api, call, client, false);
    http_client_end(client);

    pthread_mutex_lock(&api->lock);
    if (call->error == 0 && api->idle.count < MAX_IDLE_CLIENTS)
        vec_push(&api->idle, TAKE_PTR(client));
    pthread_mutex_unlock(&api->lock);
    http_client_free(client);
}

static void attempt_stream(struct api *api, struct api_call *call, void *client)
{
    http_client_end(client);
    perform(api, call, client, true);
}

int backoff_ms(int attempt)
{
    int most = FIRST_PAUSE_MS << MIN(attempt, MAX_DOUBLINGS);

    return most - (int)(hash_number((uint64_t)monotonic_ns()) % (unsigned)(most / 2));
}

/* Daytona puts the name of the limit behind "Retry-After-", and Sprites may use the body. */
static int64_t requested_pause_ms(const struct api_call *call)
{
    const char *value = http_head_find(call->head.data, "Retry-After");
    double seconds = json_number_value(json_object_get(call->answer, "retry_after_seconds"));

    if (value) {
        AUTO_FREE char *text = xstrndup(value, strcspn(value, "\r\n"));
        char *end;
        seconds = strtod(text, &end);
        if (*end)
            seconds = difftime(curl_getdate(text, NULL), time(NULL));
    }
    return seconds > 0 ? (int64_t)MIN(seconds * 1000, MAX_RETRY_MS) : 0;
}

static bool may_retry(const struct api_call *call)
{
    const char *advice = http_head_find(call->head.data, "Should-Retry:");

    if (call->error == -ECONNRESET || call->error == -ETIMEDOUT)
        return call->is_repeatable || !call->was_sent;
    if (advice && strncasecmp(advice, "true", strlen("true")) != 0)
        return false;
    return call->status == STATUS_TOO_MANY_REQUESTS ||
           (call->is_repeatable && (advice || call->status >= STATUS_SERVER_ERROR));
}

static int outcome(const struct api_call *call)
{
    if (call->error < 0 || call->status < 300)
        return call->error;
    return call->status == STATUS_NOT_FOUND      ? -ENOENT
           : call->status == STATUS_UNAUTHORIZED ? -EKEYREJECTED
                                                 : -EIO;
}

int api_retry(struct api *api, struct api_call *call, api_attempt *attempt, void *context)
{
    int64_t deadline = monotonic_ms() + MAX_RETRY_MS;

    for (int count = 0;; count++) {
        forget_outcome(call);
        attempt(api, call, context);
        if (outcome(call) == 0 || count + 1 == MAX_ATTEMPTS || !may_retry(call))
            return outcome(call);
        int64_t pause_ms = requested_pause_ms(call) + backoff_ms(count);
        if (pause_ms >= ms_until(deadline))
            return outcome(call);
        if (cancellation_wait(call->cancellation, (int)pause_ms) < 0)
            return call->error = -ECANCELED;
    }
}

int api_try(struct api *api, struct api_call *call)
{
    return api_retry(api, call, attempt_whole, NULL);
}

int api_run(struct api *api, struct api_call *call)
{
    int r = api_try(api, call);

    return r == 0 || r == -ENOENT ? r : api_fail(api, call);
}

int api_try_stream(struct api *api, struct api_call *call, struct http_client **stream)
{
    /* A stream holds its connection for long, so it leaves the warm ones to the short calls. */
    struct http_client *client = http_client_new();
    int r = api_retry(api, call, attempt_stream, client);

    if (r == 0)
        *stream = TAKE_PTR(client);
    http_client_free(client);
    return r;
}
