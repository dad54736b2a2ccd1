/* A connection from the sandbox, with or without TLS. Every call waits. */
#pragma once

#include "run/net/http.h"

#include <openssl/ssl.h>
#include <sys/types.h>

struct sandbox_client {
    int fd;
    SSL *tls;            /* NULL for plain HTTP */
    struct buf received; /* and not yet taken */
};

#define AUTO_SANDBOX_CLIENT AUTO(client_clear)

/* Takes part in a TLS handshake as `host`, if the client starts with one. False if that fails. */
bool client_begin(struct sandbox_client *client, const char *host);
/* Reads the next request's head. REQUEST_PARTIAL means that the client has gone. */
enum request_status client_read_head(struct sandbox_client *client, struct http_request *request);
/* Reads the next bytes of a body, without their framing. 0 is its end, and -1 a failure. */
ssize_t client_read_body(struct sandbox_client *client, struct http_body *body, char *bytes,
                         size_t room);
bool client_write(struct sandbox_client *client, const char *bytes, size_t length);
/* Does not wait. */
bool client_has_gone(const struct sandbox_client *client);
/* Says that no answer follows, and drops what the client still sends, for a moment. */
void client_finish(struct sandbox_client *client);
/* Leaves the descriptor open. */
void client_clear(struct sandbox_client *client);
