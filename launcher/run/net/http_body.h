/*
 * Finds where the body of a plain request ends. What follows would be another request, which
 * nobody has checked, and which the user's own proxy would take to any host.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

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
