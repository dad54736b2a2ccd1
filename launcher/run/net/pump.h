/* Copies bytes both ways between two sockets. */
#pragma once

#include "lib/buf.h"
#include "run/net/http.h"

#include <stdbool.h>

/* One direction of a connection. */
struct half_duplex {
    int from;
    struct buf pending;             /* goes to the other socket first; pump() frees it */
    struct http_body *body;         /* if not NULL, nothing passes after its end */
    struct http_response *response; /* if not NULL, what passes is the answer to a plain request */

    size_t sent; /* of `pending` */
    bool at_end;
    bool ended; /* and the other socket has been told */
};

/* Queues bytes that were read from `from` before pump() began. */
void half_duplex_add(struct half_duplex *half, const char *bytes, size_t length);
/*
 * Returns when both directions have ended, or one of the sockets has broken; then closing the other
 * resets it, so that a transfer that was cut short cannot pass for a whole one. It reads no faster
 * than the other side takes, and hands the end of one direction on while the other continues.
 */
void pump(struct half_duplex *a, struct half_duplex *b);
