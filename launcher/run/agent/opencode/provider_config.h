/* The part of opencode's configuration that is the user's own, as opencode will read it inside. */
#pragma once

#include "lib/json.h"
#include "lib/vec.h"

#include <stdbool.h>

/*
 * All of it merged in opencode's order, for the caller to release. {env:NAME} is filled in from
 * `env`, but stays as it is where the host alone has the variable. With `warn`, logs a file that
 * cannot be read.
 */
json_t *provider_config_load(const struct strvec *env, bool warn);
/* The NAME of the first {env:NAME} that is left in `text`, for the caller to free; or NULL. */
char *provider_config_unforwarded(const char *text);
/* The value of `name` among NAME=VALUE entries; NULL if it is unset or empty. */
const char *env_value(const struct strvec *env, const char *name);
