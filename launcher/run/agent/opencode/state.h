/*
 * The user's opencode folders, inside the sandbox. Plugins, config and even logins can make a later
 * opencode on the host run code, so nothing that is written inside ever gets back to them.
 */
#pragma once

#include "run/agent/opencode/login_copy.h"
#include "run/spec/spec.h"
#include "session/session.h"

/* Needs plan->home. Makes one of the `loans` for each of LOGIN_FILES. Logs its failures. */
int opencode_plan_state(struct plan *plan, const struct session *session, struct loan *loans);
