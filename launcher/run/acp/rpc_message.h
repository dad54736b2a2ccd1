/*
 * From bytes to JSON-RPC messages, one a line. Nothing here does I/O or keeps global state, so any
 * input can be tried on it.
 *
 * No line is ever passed on as it came. It is parsed, and frame_write() spells the result anew, so
 * the receiver cannot read into it what gym did not.
 */
#pragma once

#include "lib/buf.h"
#include "lib/json.h"

#include <stdbool.h>

enum {
    FRAME_MOST_BYTES = 32 << 20,
    FRAME_MOST_DEPTH = 100,
    FRAME_MOST_VALUES = 1000 * 1000, /* a parsed value takes far more memory than its text */
};

enum frame_kind {
    FRAME_REQUEST,
    FRAME_NOTIFICATION,
    FRAME_RESPONSE,
    FRAME_REFUSED,
};

enum rpc_error {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_SUCH_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_FAILED = -32603,
};

struct frame {
    enum frame_kind kind;
    json_t *message;    /* with the members that JSON-RPC defines, and no other */
    json_t *id;         /* within `message`, or NULL */
    const char *method; /* likewise */
    json_t *params;     /* likewise */

    /* A refused line leaves only these and, if it can be made out, its id. Someone waits on that.
     */
    const char *fault; /* ends the sentence "The message ..." */
    enum rpc_error code;
    bool is_answer;
};

#define AUTO_FRAME AUTO(frame_clear)

/* The line that a stream is in the middle of. All zeros is the start of a stream. */
struct framer {
    struct buf line; /* never more than FRAME_MOST_BYTES */
    bool overflowed;
};

/*
 * Consumes bytes up to the end of the next message, and returns whether there was one. Blank lines,
 * a carriage return and a byte order mark count for nothing.
 */
bool frame_next(struct framer *framer, const char **bytes, size_t *length, struct frame *frame);
void frame_clear(struct frame *frame);
/* Appends one line of ASCII. */
void frame_write(const json_t *message, struct buf *out);
