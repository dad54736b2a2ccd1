/* The few lines that tell the agent where it is, so that it does not fight the sandbox. */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

/* Needs the spec's network. The caller frees it. */
char *system_prompt_text(const struct sandbox_spec *spec, const struct session *session,
                         const struct settings *settings);
