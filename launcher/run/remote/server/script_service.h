/* gym-remote's side of a script (remote_script.h). The client is in the sandbox, and untrusted. */
#pragma once

#include "lib/json.h"

/* Runs the script of a request, and answers on `client`, to which it also logs its failures. */
void script_serve(int client, const json_t *request);
