/*
 * A preview is a port of this machine that leads to a port of the sandbox. The user opens one with
 * --publish, and the agent by asking for its URL.
 *
 * Those that the agent asks for lie on a random address of the loopback, and never on 127.0.0.1.
 * A browser keeps cookies by address, whatever the port, so those of the user's own servers never
 * go there. Nor can a program that looks for a server on localhost find the sandbox's.
 */
#pragma once

#include "session/session.h"

#include <stdint.h>

enum {
    MAX_ASKED_PREVIEWS = 16
};

struct preview_url {
    char text[sizeof "http://127.255.255.255:65535/"];
};

/*
 * Listens on a free port for the sandbox's `port`, and adds the event "preview" to the log.
 * -EDQUOT once this process has made MAX_ASKED_PREVIEWS. One thread at a time may call it.
 */
int preview_listen(const struct session *session, uint16_t port);
/* The URL of a socket that listens on this machine's loopback. */
struct preview_url preview_url_of(int listener);
