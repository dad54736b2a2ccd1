/*
 * Published ports of a remote sandbox. As in the other modes, each is a port of this machine's
 * loopback, so nothing is open to the public, and a browser needs no token.
 */
#pragma once

#include "lib/json.h"
#include "session/session.h"

DEFINE_VEC(remote_port_vec, struct remote_port);

/* Serves each of `port_maps` (see remote_lease.c), and logs its URL. Logs its failures. */
int remote_ports_publish(const json_t *port_maps, struct remote_port_vec *ports);
/* Connections that are open go on. */
void remote_ports_close(struct remote_port_vec *ports);
/*
 * Answers the request "preview" with the "url" of its "port", and the name of the "sandbox" if
 * there is one. A port that is not published gets a listener (previews.h), which lasts as long as
 * this process.
 */
void remote_ports_serve_preview(int client, const json_t *request, const struct session *session);
