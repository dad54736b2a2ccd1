/* One request from the sandbox and its answer, which both stream through the key proxy. */
#pragma once

#include "run/keys/proxy/client.h"
#include "run/keys/request_check.h"
#include "session/session.h"

/*
 * Sends the request on with its secrets, or refuses it, and logs it in the session. Returns whether
 * the connection can carry another.
 */
bool exchange_serve(const struct session *session, const struct credential_vec *credentials,
                    const struct key_route *route, struct sandbox_client *client,
                    struct http_request *request);
/* Sends an answer of gym's own, after which the connection ends. */
void exchange_refuse(struct sandbox_client *client, int status, const char *message);
