/*
 * The user's opencode folders, inside the sandbox. Plugins, config and even logins can make a later
 * opencode on the host run code, so nothing that is written inside ever gets back to them.
 */
#pragma once

#include "run/agent/opencode/login_copy.h"
#include "run/spec/spec.h"
#include "session/session.h"

/* Needs spec->home. Makes one of the `login_copies` for each of LOGIN_FILES. Logs its failures. */
int opencode_spec_state(struct sandbox_spec *spec, const struct session *session,
                        struct login_copy *login_copies);
