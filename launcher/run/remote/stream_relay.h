/* Connects this process's streams, terminal and signals to a script that has started. */
#pragma once

#include "run/remote/remote_script.h"

/*
 * Returns as script_wait() does. Unless `transfer` is -1, an upload on that connection goes before
 * each line that is typed.
 */
int stream_relay(struct remote_script *script, const struct script_request *request, int transfer);
