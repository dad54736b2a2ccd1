/* The agent's tool that gives the user a URL for a port of the sandbox (run/net/previews.h). */
#pragma once

#include "lib/json.h"

#define PREVIEW_TOOL "getPreviewURL"

/* Its "name", "description" and "inputSchema", for the caller to release. */
json_t *preview_tool_describe(void);
/*
 * Sets `answer` to the URL and a few words for the model, for the caller to free. `dir_fd` is
 * gymsh's directory. Logs its failures.
 */
int preview_tool_call(int dir_fd, const char *port_text, char **answer);
