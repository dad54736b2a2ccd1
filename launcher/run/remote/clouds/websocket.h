/*
 * A WebSocket client. One thread connects and receives, while others may send. It reads only while
 * that thread waits for a message, and then it also pings, so that a dead connection is noticed.
 * Only websocket_new() logs.
 */
#pragma once

#include "run/remote/clouds/api.h"

#include <stdatomic.h>

struct websocket;

enum websocket_kind {
    WEBSOCKET_BINARY,
    WEBSOCKET_TEXT,
    WEBSOCKET_PONG,
    WEBSOCKET_CLOSE, /* its bytes are the reason */
};

struct websocket_message {
    enum websocket_kind kind;
    struct buf bytes;
    uint16_t close_code;
};

int websocket_new(struct websocket **websocket);
/* Does not wait for the server. No other call may be under way. */
void websocket_free(struct websocket *websocket);
/* A request to this makes all present and later calls return -ECANCELED. */
const struct cancellation *websocket_cancellation(const struct websocket *websocket);

/* Makes `call`, a GET, as api_try() does. The new connection takes the place of any before it. */
int websocket_connect(struct websocket *websocket, struct api *api, struct api_call *call);
/*
 * Waits for a message, which is valid until the next call. The deadline is in monotonic_ms().
 * -ETIMEDOUT then; -ECONNRESET if the connection has broken, and after WEBSOCKET_CLOSE.
 */
int websocket_receive(struct websocket *websocket, int64_t deadline,
                      const struct websocket_message **message);
/* Waits until the kernel has the message. -ECONNRESET if the connection has ended. */
int websocket_send(struct websocket *websocket, enum websocket_kind kind, const void *bytes,
                   size_t length);
/* Sends `value` as text, and releases it. */
int websocket_send_json(struct websocket *websocket, json_t *value);
/* Sends a binary message to a shell. -EPIPE once the thread that reads has set `has_ended`. */
int send_shell_input(struct websocket *websocket, const struct buf *message,
                     const atomic_bool *has_ended);
/* Whether a message was sent after the last ping that the server has answered. */
bool websocket_has_unconfirmed(struct websocket *websocket);
/* Has the next websocket_receive() ping at once. */
void websocket_ping_soon(struct websocket *websocket);

/* The JSON in a message of text, or in the reason of a close; else NULL. The caller releases it. */
json_t *websocket_json(const struct websocket_message *message);
