/*
 * How `gym allow` reaches the gateways of a running session. Each has a socket in the session's
 * directory. A connection only says "read the remembered hosts again", and so can grant nothing.
 */
#pragma once

#include "session/session.h"

/* Takes the hosts anew. Logs its failures, which go to the caller of gateways_reload(). */
typedef int reload_handler(void);

/* For a gateway: a listening socket, or a negative errno. */
int gateway_control_listen(const struct session *session);
/* Answers one caller. */
void gateway_control_serve(int listener, reload_handler *reload);
void gateway_control_remove(const struct session *session);

/* Returns how many gateways have taken the remembered hosts. Logs its failures. */
int gateways_reload(const struct session *session);
