/*
 * From bytes to JSON-RPC messages, one a line. Nothing here does I/O or keeps global state, so any
 * input can be tried on it.
 *
 * No line is ever passed on as it came. It is parsed, and rpc_message_write() spells the result
 * anew, so the receiver cannot read into it what gym did not.
 */
#pragma once

#include "lib/buf.h"
#include "lib/json.h"

#include <stdbool.h>

enum {
    RPC_MAX_BYTES = 32 << 20,
    RPC_MAX_DEPTH = 100,
    RPC_MAX_VALUES = 1000 * 1000, /* a parsed value takes far more memory than its text */
};

enum rpc_kind {
    RPC_REQUEST,
    RPC_NOTIFICATION,
    RPC_RESPONSE,
    RPC_REFUSED,
};

enum rpc_error {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_SUCH_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_FAILED = -32603,
};

struct rpc_message {
    enum rpc_kind kind;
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

#define AUTO_RPC_MESSAGE AUTO(rpc_message_clear)

/* The line that a stream is in the middle of. All zeros is the start of a stream. */
struct line_reader {
    struct buf line; /* never more than RPC_MAX_BYTES */
    bool overflowed;
};

/*
 * Consumes bytes up to the end of the next message, and returns whether there was one. Blank lines,
 * a carriage return and a byte order mark count for nothing.
 */
bool rpc_message_next(struct line_reader *reader, const char **bytes, size_t *length,
                      struct rpc_message *rpc);
void rpc_message_clear(struct rpc_message *rpc);
/* Appends one line of ASCII. */
void rpc_message_write(const json_t *message, struct buf *out);
