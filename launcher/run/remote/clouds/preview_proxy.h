/* A reverse proxy to a port's private preview URL, which wants a token in every request. */
#pragma once

#include "run/remote/clouds/api.h"

/*
 * Passes the HTTP requests of `client` to the server of `preview`, each with its headers in place
 * of any that the client sent by those names, until one side ends. Logs its failures.
 */
int preview_proxy_serve(struct api *preview, int client);
