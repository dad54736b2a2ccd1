/* Turns a new connection into a WebSocket. */
#pragma once

#include "run/remote/clouds/raw_connection.h"

/*
 * Makes `call`, a GET, as api_try() does. After a success, `received` has the bytes that came
 * behind the answer's head.
 */
int websocket_handshake(struct api *api, struct api_call *call, struct raw_connection *connection,
                        struct buf *received);
