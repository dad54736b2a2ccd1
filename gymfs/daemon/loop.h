#pragma once

#include "daemon/daemon.h"

/* Serves until the mount is gone or a signal asks it to stop. Logs its failures. */
int daemon_run(struct daemon *daemon);
