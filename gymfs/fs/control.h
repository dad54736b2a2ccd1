/* The daemon's end of the socket that layer/control.h describes. */
#pragma once

#include "fs/daemon.h"

/* Takes one waiting connection, and serves it. */
void control_accept(struct daemon *daemon, int listener);
