/* The daemon's end of the socket that control_client.h describes. */
#pragma once

#include "daemon/daemon.h"

/* Takes one waiting connection, and serves it. */
void control_accept(struct daemon *daemon, int listener);
