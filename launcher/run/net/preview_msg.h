/*
 * How gymsh asks the gateway for a preview. The gateway has an abstract socket in the sandbox's
 * network, so each command that shares that network finds it without a mount. A request is one
 * datagram with the port, and its answer another. Results are a negative errno on failure.
 */
#pragma once

#include "run/net/previews.h"

typedef int preview_handler(uint16_t port, struct preview_url *url);

/* Makes the gateway's socket, in the caller's network. */
int preview_msg_listen(void);
/* Answers one request, and never waits. */
void preview_msg_serve(int fd, preview_handler *handle);
/* Only for a sandbox with a network of its own: on the host's, anyone could answer. */
int preview_msg_ask(uint16_t port, struct preview_url *url);
