/*
 * Connections to the real servers, through libcurl. Certificates are verified, no redirect is
 * followed, and the user's own proxy is used as the gateway uses it.
 */
#pragma once

#include "lib/cleanup.h"
#include "run/net/endpoint.h"

#include <curl/curl.h>

#define AUTO_SERVER_CONNECTION AUTO(server_connection_release)

/* Call it once, before any thread starts. */
void server_connections_init(void);
/* Returns a handle for a request to `url`, which is on `target`. It may be connected already. */
CURL *server_connection_take(const char *url, const struct endpoint *target, bool is_secure);
/* Keeps the handle, and so its connections, for a later request. */
void server_connection_release(CURL **handle);
