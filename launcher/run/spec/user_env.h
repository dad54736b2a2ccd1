/* What the user's settings add to the sandbox's environment. */
#pragma once

#include "config/settings.h"
#include "run/spec/spec.h"

/*
 * Sets or passes on each `env`, then adds each `path` to the end of PATH and shows that folder.
 * Comes after all else that sets variables, and before spec_add_binds(). Logs its failures.
 */
int spec_add_user_env(struct sandbox_spec *spec, const struct settings *settings);
