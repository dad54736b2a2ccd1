/* An MCP server on the standard streams, which gives an agent the tool of preview_tool.h. */
#pragma once

/* Serves until its input ends. `dir_fd` is gymsh's directory. */
void mcp_server_run(int dir_fd);
