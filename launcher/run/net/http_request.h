/* What a client asks of the proxy. The bytes are the sandbox's; nothing here does I/O. */
#pragma once

#include "lib/buf.h"
#include "run/net/endpoint.h"
#include "run/net/http_body.h"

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

    /* These point into `text`. */
    const char *method;
    const char *path;
    const char *version;
    char *text;
    struct buf headers; /* the lines that are meant for the server */
};

#define AUTO_HTTP_REQUEST AUTO(http_request_clear)

/* The length of the head that `bytes` starts with, its empty line included; 0 if it goes on. */
size_t head_length(const char *bytes, size_t length);
/*
 * Reads CONNECT HOST:PORT, or a request for an http:// URL, into `request`, which starts as all
 * zeros. What two servers could read in two ways is malformed.
 */
enum request_status http_request_parse(const char *bytes, size_t length,
                                       struct http_request *request);
/*
 * Appends the head to send on: to a proxy, with its `authorization` line, or to the server itself
 * if that is NULL. The host in it is `target`, and a plain request is its connection's last.
 */
void http_request_format(const struct http_request *request, const char *authorization,
                         struct buf *head);
void http_request_clear(struct http_request *request);
