/*
 * A stream of bytes to a server, with TLS and the user's proxy as for any request. Only opening it
 * waits. One thread at a time may use it. Nothing here logs.
 */
#pragma once

#include "run/remote/clouds/api.h"

struct raw_connection {
    struct http_client *client;
    int fd;            /* only for poll() and its kin */
    struct buf queued; /* the caller appends what is to be sent */

    /* TLS wants a write that could not finish repeated with the same bytes in the same place. */
    struct buf sending;
    size_t sent;
};

#define AUTO_RAW_CONNECTION AUTO(raw_connection_close)

/* Connects to the server of `url`. A failure becomes the outcome of `call`. */
int raw_connection_open(struct raw_connection *connection, const char *url, struct api_call *call);
/* Also takes one that is all zeros. */
void raw_connection_close(struct raw_connection *connection);
/* Appends what has come, and returns its length: 0 at the end. Poll only after -EAGAIN. */
ssize_t raw_connection_receive(struct raw_connection *connection, struct buf *into);
/* Sends what it can. Returns 0 once all is sent, or else -EAGAIN or -ECONNRESET. */
int raw_connection_flush(struct raw_connection *connection);
/* Queues the first line of a request for `url`, its Host, and `headers`, but no empty line. */
void raw_connection_begin_request(struct raw_connection *connection, const char *method,
                                  const char *url, const char *version,
                                  const struct strvec *headers);
