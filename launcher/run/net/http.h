/* HTTP/1 as the proxy reads and writes it. Nothing here does I/O. */
#pragma once

#include "lib/buf.h"
#include "run/net/endpoint.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * A struct http_body finds where the body of a plain request ends. What follows would be another
 * request, which nobody has checked, and which the user's own proxy would take to any host.
 */

enum body_part {
    BODY_COUNTED, /* `left` bytes, and then the end */

    /* The parts of a chunked body, in their order. */
    BODY_SIZE_START,
    BODY_SIZE,
    BODY_SIZE_LF,
    BODY_CHUNK,
    BODY_CHUNK_LF,
    BODY_LAST_CR,
    BODY_LAST_LF,
};

/* All zeros is a body that has ended. */
struct http_body {
    enum body_part part;
    uint64_t left;
};

/*
 * How many of these, the client's next bytes, belong to the body. It also ends before a byte that
 * is not in the plainest chunked form, which has no extensions and no trailers.
 */
size_t http_body_take(struct http_body *body, const char *bytes, size_t length);

bool http_body_has_ended(const struct http_body *body);
/* How many of the next bytes are the body's data, and not its framing. */
uint64_t http_body_data_left(const struct http_body *body);

/* A struct http_request is what a client asks of the proxy. Its bytes are untrusted. */

enum {
    MAX_HEAD_SIZE = 64 * 1024
};

enum request_status {
    REQUEST_COMPLETE,
    REQUEST_PARTIAL,
    REQUEST_TOO_LARGE,
    REQUEST_MALFORMED,
    REQUEST_BAD_HOST,
};

struct http_request {
    struct endpoint target;
    bool tunnel;   /* CONNECT */
    size_t length; /* of the head */
    struct http_body body;
    bool has_body;        /* if only an empty one */
    bool ends_connection; /* the client sends no further request */
    bool expects_continue;
    bool wants_websocket;

    /* These point into `text`. */
    const char *method;
    const char *path;
    const char *version;
    char *text;
    struct buf headers; /* the lines that are meant for the server */
};

#define AUTO_HTTP_REQUEST AUTO(http_request_clear)

/* The length of the head that `bytes` starts with, its empty line included; 0 if it goes on. */
size_t http_head_length(const char *bytes, size_t length);
/*
 * Reads CONNECT HOST:PORT, or a request for an http:// URL, into `request`, which starts as all
 * zeros. What two servers could read in two ways is malformed.
 */
enum request_status http_request_parse(const char *bytes, size_t length,
                                       struct http_request *request);
/*
 * Like http_request_parse(), for a request as a server gets it: with a path, and one Host header.
 * The port of `target` is 0 unless that header has one.
 */
enum request_status http_request_parse_direct(const char *bytes, size_t length,
                                              struct http_request *request);
/*
 * Appends the head to send on: to a proxy, with its `authorization` line, or to the server itself
 * if that is NULL. The host in it is `target`, and a plain request is its connection's last.
 */
void http_request_format(const struct http_request *request, const char *authorization,
                         struct buf *head);
void http_request_clear(struct http_request *request);

/*
 * A struct http_response follows the answer to a plain request. The proxy serves one request on a
 * connection, so the answer has to say so, whatever the server wrote: else the client sends its
 * next request into a dead end.
 */

/* All zeros is one that has not begun. */
struct http_response {
    struct buf buffered; /* a head that is not whole yet; the owner frees it */
    bool past_head;      /* the rest passes as it is */
};

/*
 * Takes the server's next bytes, none at its end, and appends to `out` what the client may have
 * now. `bytes` may lie in the spare room of `out`. What is no HTTP head passes unchanged.
 */
void http_response_take(struct http_response *response, const char *bytes, size_t length,
                        struct buf *out);
