/*
 * The `enabled` switches of bash, write and read, as opencode's permissions.
 *
 * There the last rule that matches wins, and an agent's rules come after the global ones. A project
 * can define any agent and fix the order of its rules, so no config can be sure of the last word. A
 * plugin can: it sees the merged config, and every call of a tool.
 */
#pragma once

#include "config/settings.h"

bool tool_permissions_needed(const struct settings *settings);
/* The plugin's source, for the caller to free. */
char *tool_permissions_plugin(const struct settings *settings);
