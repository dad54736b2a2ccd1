/*
 * What gym adds to opencode's config. It goes into OPENCODE_CONFIG_CONTENT, which opencode merges
 * after the user's files and the project's, and whose lists of instructions and plugins add up.
 */
#pragma once

#include "config/settings.h"
#include "run/backend/backend.h"

/* Keeps what the spec has in that variable already. `shell` is gymsh. Logs its failures. */
int opencode_spec_config(struct sandbox *sandbox, const struct settings *settings,
                         const char *shell);
