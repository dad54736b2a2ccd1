/* Where the user's own npm gets its packages. */
#pragma once

#include <stdbool.h>

/*
 * The registry's URL, for the caller to free: from npm_config_registry, the user's .npmrc or the
 * global npmrc, else npm's default. A project's .npmrc is never read, and npm is never run.
 */
char *npm_registry(void);
/* Whether npm uses this registry when nothing else is set. */
bool npm_is_default(const char *registry);
