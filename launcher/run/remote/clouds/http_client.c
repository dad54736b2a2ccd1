#include "run/remote/clouds/http_client.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/str.h"
#include "run/keys/proxy/server_connection.h"
#include "run/net/http.h"

#include <limits.h>
#include <pthread.h>
#include <sys/param.h>

enum {
    /* Routers forget a quiet connection, some after a minute. */
    TCP_PROBE_S = 20,
    MAX_IDLE_S = 5 * 60,
    BUFFER_SIZE = 256 * 1024,
};

struct http_client *http_client_new(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, server_connections_init);
    return NEW(struct http_client, .multi = allocated(curl_multi_init()));
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    http_client_end(client);
    curl_multi_cleanup(client->multi);
    free(client);
}

int http_head_status(const char *head)
{
    long status = starts_with(head, "HTTP/") ? strtol(strchrnul(head, ' '), NULL, 10) : 0;

    return status >= 100 && status <= 999 ? (int)status : 0;
}

const char *http_head_find(const char *head, const char *start)
{
    for (const char *line = head; line && (line = strchr(line, '\n'));) {
        if (strncasecmp(++line, start, strlen(start)) == 0 && (line = strchr(line, ':')))
            return line + 1 + strspn(line + 1, " \t");
    }
    return NULL;
}

static size_t take_header(char *line, UNUSED size_t size, size_t length, void *context)
{
    struct http_client *client = context;

    if (client->head.length + length > MAX_HEAD_SIZE)
        return 0;
    buf_add(&client->head, line, length);
    if (*line != '\r' && *line != '\n')
        return length;
    int status = http_head_status(client->head.data);
    if (status >= 200)
        client->status = status;
    else
        buf_clear(&client->head);
    return length;
}

static size_t take_body(char *bytes, UNUSED size_t size, size_t length, void *context)
{
    struct http_client *client = context;

    buf_add(&client->body, bytes, length);
    return length;
}

/* When a used connection ends without an answer, libcurl sends the request again, even a POST. */
static int allow_one_send(void *context, UNUSED char *peer, UNUSED char *own, UNUSED int peer_port,
                          UNUSED int own_port)
{
    struct http_client *client = context;

    if (client->was_sent)
        return CURL_PREREQFUNC_ABORT;
    client->was_sent = true;
    return CURL_PREREQFUNC_OK;
}

void http_client_begin(struct http_client *client, const char *url)
{
    struct url parts = {0};

    url_parse(url, &parts);
    CURL *easy = client->easy = server_connection_take(url, &parts.endpoint, parts.secure);

    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, client->error);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, client);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, allow_one_send);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, client);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)TCP_PROBE_S);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)TCP_PROBE_S);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, (long)MAX_IDLE_S);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_SIZE);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "gym");
    curl_multi_add_handle(client->multi, easy);
}

static int give_up(struct http_client *client, int error, const char *why)
{
    snprintf(client->error, sizeof client->error, "%s", why);
    return error;
}

static int finish(struct http_client *client, CURLcode code)
{
    client->is_done = true;
    if (code == CURLE_OK)
        return 0;
    if (code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_GOT_NOTHING)
        return give_up(client, -ECONNRESET, "the connection ended without an answer");
    int r = code == CURLE_PEER_FAILED_VERIFICATION ? -EPROTO
            : code == CURLE_OPERATION_TIMEDOUT     ? -ETIMEDOUT
                                                   : -ECONNRESET;
    return *client->error ? r : give_up(client, r, curl_easy_strerror(code));
}

int ms_until(int64_t deadline)
{
    int64_t left = deadline - monotonic_ms();

    return (int)MAX(0, MIN(left, INT_MAX));
}

int http_client_wait(struct http_client *client, int64_t deadline,
                     const struct cancellation *cancellation)
{
    struct curl_waitfd cancel = {.fd = cancellation_fd(cancellation), .events = CURL_WAIT_POLLIN};
    size_t length = client->body.length;
    int status = client->status;

    while (!is_cancelled(cancellation)) {
        int count;
        if (curl_multi_perform(client->multi, &count) != CURLM_OK)
            return finish(client, CURLE_FAILED_INIT);
        const CURLMsg *end = curl_multi_info_read(client->multi, &count);
        if (end)
            return finish(client, end->data.result);
        if (client->is_done || client->body.length > length || client->status != status)
            return 0;
        if (ms_until(deadline) == 0)
            return give_up(client, -ETIMEDOUT, "no answer came in time");
        curl_multi_poll(client->multi, &cancel, cancellation ? 1 : 0, ms_until(deadline), NULL);
    }
    return -ECANCELED;
}

void http_client_end(struct http_client *client)
{
    if (client->easy)
        curl_multi_remove_handle(client->multi, client->easy);
    curl_easy_cleanup(client->easy);
    curl_slist_free_all(client->headers);
    buf_clear(&client->head);
    buf_clear(&client->body);
    *client = (struct http_client){.multi = client->multi};
}
