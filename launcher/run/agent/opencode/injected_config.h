/*
 * What gym adds to opencode's config. It goes into OPENCODE_CONFIG_CONTENT, which opencode merges
 * after the user's files and the project's, and whose lists of instructions and plugins add up.
 */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

/* Keeps what the spec has in that variable already. `shell` is gymsh. Logs its failures. */
int opencode_spec_config(struct sandbox_spec *spec, const struct session *session,
                         const struct settings *settings, const char *shell);
