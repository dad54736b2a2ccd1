/* The few lines that tell the agent where it is, so that it does not fight the sandbox. */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

/* Needs the plan's network. The caller frees it. */
char *briefing_text(const struct plan *plan, const struct session *session,
                    const struct settings *settings);
