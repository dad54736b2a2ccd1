/* The user's global opencode config, inside the sandbox, with the files that it leads to. */
#pragma once

#include "run/spec/spec.h"

/* `on_host` is opencode's config folder, which the spec shows already, at `inside`. Logs. */
int spec_add_user_config(struct sandbox_spec *spec, const char *on_host, const char *inside);
