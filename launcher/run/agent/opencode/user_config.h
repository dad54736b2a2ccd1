/* The user's global opencode config, inside the sandbox, with the files that it leads to. */
#pragma once

#include "run/spec/spec.h"

/* `on_host` is opencode's config folder, which the plan shows already, at `inside`. Logs. */
int plan_user_config(struct plan *plan, const char *on_host, const char *inside);
