#include "run/net/proxy.h"

#include "lib/alloc.h"
#include "lib/str.h"
#include "run/net/closed_ports.h"
#include "run/net/http.h"
#include "run/net/key_route.h"
#include "run/net/netns_helper.h"
#include "run/net/pump.h"
#include "run/net/tcp.h"
#include "run/net/upstream.h"

#include <netdb.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define BAD_REQUEST "400 Bad Request"
#define FORBIDDEN "403 Forbidden"
#define HEAD_TOO_LARGE "431 Request Header Fields Too Large"
#define BAD_GATEWAY "502 Bad Gateway"
#define UNAVAILABLE "503 Service Unavailable"

enum {
    HEAD_TIMEOUT_MS = 30000,
    CLOSE_TIMEOUT_MS = 2000,
    MAX_MESSAGE_SIZE = 1024,
};

struct proxy_exchange {
    const struct net_policy *policy;
    struct host_log *host_log;
    int client;
    struct buf received; /* from the client: the head, and whatever came with it */
    struct http_request request;
    struct http_response response;
    struct endpoint_text target;
    bool stays_inside; /* the server is the sandbox's own */
};

/* The message is in the status line too: of a refused tunnel, clients show nothing else. */
static void send_answer(int client, const char *status, const char *message)
{
    AUTO_FREE char *body = xasprintf("gym: %s\n", message);
    AUTO_FREE char *answer = xasprintf("HTTP/1.1 %s (gym: %s)\r\nContent-Type: text/plain\r\n"
                                       "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                                       status, message, strlen(body), body);

    send(client, answer, strlen(answer), MSG_NOSIGNAL);
    shutdown(client, SHUT_WR);
}

/* Answers the client, and returns a negative errno. */
PRINTF(3, 4)
static int refuse(struct proxy_exchange *exchange, const char *status, const char *format, ...)
{
    int64_t deadline = deadline_in(CLOSE_TIMEOUT_MS);
    char message[MAX_MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    send_answer(exchange->client, status, message);
    /* Closing on a client that is still sending would reset it before it reads the answer. */
    do {
        exchange->received.length = 0;
    } while (tcp_receive(exchange->client, &exchange->received, deadline) > 0);
    return -ECONNREFUSED;
}

static int refuse_host(struct proxy_exchange *exchange, const char *reason)
{
    const struct endpoint *target = &exchange->request.target;
    const struct refusal refusal = {*target, reason,
                                    net_policy_preset_for(exchange->policy, target)};
    AUTO_FREE char *explanation = refusal_explain(&refusal, exchange->host_log->session);

    host_log_add(exchange->host_log, target, reason);
    return refuse(exchange, FORBIDDEN, "the sandbox refused a connection to %s", explanation);
}

static int read_request(struct proxy_exchange *exchange)
{
    int64_t deadline = deadline_in(HEAD_TIMEOUT_MS);
    struct buf *received = &exchange->received;
    enum request_status status = REQUEST_PARTIAL;

    while (status == REQUEST_PARTIAL) {
        if (tcp_receive(exchange->client, received, deadline) <= 0)
            return -ECONNABORTED;
        status = http_request_parse(received->data, received->length, &exchange->request);
    }
    if (status == REQUEST_TOO_LARGE)
        return refuse(exchange, HEAD_TOO_LARGE, "the head is over %d bytes", MAX_HEAD_SIZE);
    if (status == REQUEST_MALFORMED)
        return refuse(exchange, BAD_REQUEST,
                      "this proxy takes well-formed CONNECT and http:// requests");
    if (status == REQUEST_BAD_HOST)
        return refuse_host(exchange, REFUSED_MALFORMED);
    exchange->target = endpoint_format(&exchange->request.target);
    return 0;
}

/*
 * Looks the target up once, and leaves the addresses that may be connected to. Only on the host's
 * own network does a target that gets here lack a rule.
 */
static int check_target(struct proxy_exchange *exchange, bool has_upstream,
                        struct addresses *addresses)
{
    const struct endpoint *target = &exchange->request.target;
    const struct net_rule *rule = net_policy_find(exchange->policy, target);

    if (has_upstream && (!rule || rule->configured))
        return 0;
    int error = addresses_resolve(target, addresses);
    /* Behind a proxy, this machine often knows no outside names. */
    if (error && has_upstream)
        return 0;
    if (error)
        return refuse(exchange, BAD_GATEWAY, "cannot find %s: %s", target->host,
                      gai_strerror(error));
    if (!rule)
        return 0;
    size_t found = addresses->count;
    bool is_special = address_classify(&addresses->items[0]) == ADDRESS_SPECIAL;
    addresses_filter(addresses, rule);
    /* A proxy picks an address for itself, so all of them must do. */
    if (addresses->count == 0 || (has_upstream && addresses->count < found))
        return refuse_host(exchange, is_special ? REFUSED_SPECIAL : REFUSED_PRIVATE);
    return 0;
}

static int connect_to_upstream(struct proxy_exchange *exchange, const char *url,
                               char **authorization)
{
    struct addresses addresses;
    struct endpoint proxy;

    *authorization = upstream_parse(url, &proxy);
    if (!*authorization)
        return refuse(exchange, BAD_GATEWAY, "the user's own proxy is no http:// proxy");
    int error = addresses_resolve(&proxy, &addresses);
    int fd = error ? -EHOSTUNREACH : tcp_connect(&addresses, tcp_socket);
    if (fd < 0)
        return refuse(exchange, BAD_GATEWAY, "cannot connect to the user's own proxy: %s",
                      error ? gai_strerror(error) : strerror(-fd));
    return fd;
}

/* The status of a proxy's answer, or 0 if it gave none. */
static long read_status(int proxy, struct buf *answer, int64_t deadline)
{
    do {
        if (answer->length > MAX_HEAD_SIZE || tcp_receive(proxy, answer, deadline) <= 0)
            return 0;
    } while (http_head_length(answer->data, answer->length) == 0);
    if (!starts_with(answer->data, "HTTP/"))
        return 0;
    return strtol(strchrnul(answer->data, ' '), NULL, 10);
}

/*
 * No byte of the client's reaches the user's proxy before it has agreed, or it would read them as
 * another request. Nor does its answer reach the client, for it may quote the password.
 */
static int open_upstream_tunnel(struct proxy_exchange *exchange, const char *authorization,
                                struct half_duplex *inward)
{
    int64_t deadline = deadline_in(HEAD_TIMEOUT_MS);
    AUTO_BUF struct buf head = {0};
    AUTO_BUF struct buf answer = {0};

    http_request_format(&exchange->request, authorization, &head);
    int r = tcp_send(inward->from, head.data, head.length, deadline);
    long status = r < 0 ? 0 : read_status(inward->from, &answer, deadline);
    if (status == 0)
        return refuse(exchange, BAD_GATEWAY, "the user's own proxy gave no answer");
    if (status / 100 != 2)
        return refuse(exchange, BAD_GATEWAY, "the user's own proxy answered %ld for %s", status,
                      exchange->target.text);
    size_t length = http_head_length(answer.data, answer.length);
    half_duplex_add(inward, answer.data + length, answer.length - length);
    return 0;
}

static void forward_traffic(struct proxy_exchange *exchange, int server, const char *authorization)
{
    struct http_request *request = &exchange->request;
    struct half_duplex outward = {.from = exchange->client};
    struct half_duplex inward = {.from = server};

    if (request->tunnel) {
        buf_add_string(&inward.pending, "HTTP/1.1 200 Connection established\r\n\r\n");
        if (authorization && open_upstream_tunnel(exchange, authorization, &inward) < 0) {
            buf_clear(&inward.pending);
            return;
        }
    } else {
        http_request_format(request, authorization, &outward.pending);
        outward.body = &request->body;
        inward.response = &exchange->response;
    }
    half_duplex_add(&outward, exchange->received.data + request->length,
                    exchange->received.length - request->length);
    if (!exchange->stays_inside)
        host_log_add(exchange->host_log, &request->target, NULL);
    pump(&outward, &inward);
}

/*
 * Not every client reads all of NO_PROXY, so a request for one of the sandbox's own addresses is
 * led back to it. Returns false if the request is for the host, or is to be refused as that.
 */
static bool serve_own_address(struct proxy_exchange *exchange)
{
    struct endpoint target = exchange->request.target;
    bool is_host_name = strcmp(target.host, SANDBOX_HOSTNAME) == 0;
    struct addresses addresses;

    if (exchange->policy->host_proxy_port)
        return false;
    if (is_host_name)
        target = (struct endpoint){"localhost", target.port};
    else if (!host_is_loopback(target.host) || net_policy_find(exchange->policy, &target))
        return false;
    closed_ports_ignore(target.port);
    addresses_resolve(&target, &addresses);
    AUTO_CLOSE int server = tcp_connect(&addresses, netns_helper_socket);
    exchange->stays_inside = server >= 0;
    if (server >= 0)
        forward_traffic(exchange, server, NULL);
    else if (is_host_name)
        refuse(exchange, BAD_GATEWAY, "cannot connect to %s: %s", exchange->target.text,
               strerror(-server));
    return server >= 0 || is_host_name;
}

/* Returns false if the request is still to be served, by a connection to its server. */
static bool refuse_or_lead_to_key_proxy(struct proxy_exchange *exchange)
{
    const struct net_policy *policy = exchange->policy;
    const struct endpoint *target = &exchange->request.target;

    if (!policy->host_proxy_port && !net_policy_find(policy, target)) {
        refuse_host(exchange, policy->closed ? REFUSED_CLOSED : REFUSED_UNLISTED);
        return true;
    }
    AUTO_CLOSE int key_proxy = key_route_open(exchange->host_log->session, policy, target);
    if (key_proxy >= 0)
        forward_traffic(exchange, key_proxy, NULL);
    else if (key_proxy != -ENOENT)
        refuse(exchange, BAD_GATEWAY, "gym-keys has ended, or no longer holds a key for %s",
               exchange->target.text);
    return key_proxy != -ENOENT;
}

static void serve_request(struct proxy_exchange *exchange)
{
    const struct http_request *request = &exchange->request;
    const char *url =
        upstream_choose(&exchange->policy->upstream, &request->target, request->tunnel);
    AUTO_FREE char *authorization = NULL;
    struct addresses addresses;

    if (check_target(exchange, url, &addresses) < 0)
        return;
    /* The answer to TRACE would be the request as the user's proxy got it, password included. */
    if (url && strcasecmp(request->method, "TRACE") == 0) {
        refuse(exchange, FORBIDDEN, "TRACE does not pass through the user's own proxy");
        return;
    }
    AUTO_CLOSE int server = url ? connect_to_upstream(exchange, url, &authorization)
                                : tcp_connect(&addresses, tcp_socket);
    if (server >= 0)
        forward_traffic(exchange, server, authorization);
    else if (!url)
        refuse(exchange, BAD_GATEWAY, "cannot connect to %s: %s", exchange->target.text,
               strerror(-server));
}

void proxy_serve(int client, const struct net_policy *policy, struct host_log *host_log)
{
    struct proxy_exchange exchange = {.policy = policy, .host_log = host_log, .client = client};

    if (read_request(&exchange) == 0 && !serve_own_address(&exchange) &&
        !refuse_or_lead_to_key_proxy(&exchange))
        serve_request(&exchange);
    http_request_clear(&exchange.request);
    buf_clear(&exchange.response.buffered);
    buf_clear(&exchange.received);
}

void proxy_reject_busy(int client)
{
    send_answer(client, UNAVAILABLE, "the sandbox has too many open connections");
}
