/*
 * One libcurl transfer at a time, whose waits can be cancelled. A client keeps its connection for
 * the next request. It reads only while it is waited on, so a slow caller slows the server down.
 * Only one thread at a time may use a client. Nothing here logs.
 */
#pragma once

#include "lib/buf.h"
#include "run/remote/clouds/cancellation.h"

#include <curl/curl.h>
#include <stdint.h>

#define NO_DEADLINE INT64_MAX

struct http_client {
    CURLM *multi;
    CURL *easy;                 /* NULL between requests */
    struct curl_slist *headers; /* of the request; the client frees them */
    struct buf head;            /* of the answer */
    struct buf body;            /* what has come of it; the caller may take bytes out */
    int status;                 /* 0 until the head is whole */
    bool was_sent;              /* the server may have the request */
    bool is_done;
    char error[CURL_ERROR_SIZE]; /* why a wait has failed */
};

struct http_client *http_client_new(void);
void http_client_free(struct http_client *client);

/* Begins a request to a well-formed `url`. The caller sets further options on `easy`. */
void http_client_begin(struct http_client *client, const char *url);
/*
 * Waits until more of the answer has come, or `is_done` is set. The deadline is in monotonic_ms().
 * -ECANCELED, -ETIMEDOUT, -EPROTO for a bad certificate, or -ECONNRESET for any other failure.
 */
int http_client_wait(struct http_client *client, int64_t deadline,
                     const struct cancellation *cancellation);
/* Ends the request. If it is not done, that closes the connection. */
void http_client_end(struct http_client *client);

/* The value of the first header in `head` whose name begins with `start`, in any letter case. */
const char *http_head_find(const char *head, const char *start);
/* The status in the first line of `head`, or 0. */
int http_head_status(const char *head);
/* How long poll() may wait before `deadline`. */
int ms_until(int64_t deadline);
