/*
 * The answer to a plain request. The proxy serves one request on a connection, so the answer has to
 * say so, whatever the server wrote: else the client sends its next request into a dead end.
 */
#pragma once

#include "lib/buf.h"

#include <stdbool.h>

/* All zeros is one that has not begun. */
struct http_response {
    struct buf held; /* a head that is not whole yet; the owner frees it */
    bool past_head;  /* the rest passes as it is */
};

/*
 * Takes the server's next bytes, none at its end, and appends to `out` what the client may have
 * now. `bytes` may lie in the spare room of `out`. What is no HTTP head passes unchanged.
 */
void http_response_take(struct http_response *reply, const char *bytes, size_t length,
                        struct buf *out);
