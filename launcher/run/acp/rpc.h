/*
 * JSON-RPC messages, one a line: parsing them, making them, and a connection that carries them.
 * Only the connection does I/O, and nothing keeps global state, so the parser can be fuzzed.
 *
 * No line is ever passed on as it came. It is parsed, and rpc_message_write() spells the result
 * anew, so the receiver cannot read into it what gym did not.
 */
#pragma once

#include "lib/buf.h"
#include "lib/json.h"
#include "lib/process.h"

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
    json_t *message; /* with the members that JSON-RPC defines, and no other */
    /* These point into `message`, or are NULL. */
    json_t *id;
    const char *method;
    json_t *params;

    /* A refused line has only these fields, and its id if that can be made out. */
    const char *reason; /* ends the sentence "The message ..." */
    enum rpc_error code;
    bool is_response;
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

/* The string at `key`; NULL if there is none, or if it holds a NUL and so is no C string. */
const char *rpc_text(const json_t *object, const char *key);
/* Whether `method`, which may be NULL, is `name`. */
bool rpc_is(const char *method, const char *name);
/* A new object with only these members of `object`, which may be anything. */
#define RPC_PICK(object, ...) rpc_pick(object, WORDS(__VA_ARGS__))
json_t *rpc_pick(const json_t *object, const char *const *keys);

/* Makes a request, or without an `id` a notification. Takes over `params`. */
json_t *rpc_call(json_t *id, const char *method, json_t *params);
/* Makes a response. Takes over `result`. */
json_t *rpc_result(json_t *id, json_t *result);
/* Makes an error response. `id` may be NULL. Control characters and bad UTF-8 are escaped. */
json_t *rpc_error(json_t *id, enum rpc_error code, const char *format, ...) PRINTF(3, 4);

/* One side of the relay. Both descriptors are non-blocking, and -1 once they have ended. */
struct rpc_conn {
    int input;
    int output;
    struct line_reader reader;
    struct buf queue;
    size_t sent; /* of the queue */
};

/* Queues the message, and takes it over. */
void rpc_conn_send(struct rpc_conn *conn, json_t *message);
/* Writes as much as the other side takes now. */
void rpc_conn_flush(struct rpc_conn *conn);
/* How many bytes are queued. */
size_t rpc_conn_backlog(const struct rpc_conn *conn);
/* Whether the other side has left so much unread that it is to be sent nothing more. */
bool rpc_conn_is_full(const struct rpc_conn *conn);
/* Ends the output, and drops what is queued for it. */
void rpc_conn_hang_up(struct rpc_conn *conn);
void rpc_conn_clear(struct rpc_conn *conn);
