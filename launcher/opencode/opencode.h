/* opencode as a sandbox's command. */
#pragma once

#include "layer/session.h"
#include "sandbox/plan.h"

/* The program's real path: OPENCODE_BIN, else from PATH, else ~/.opencode/bin. Logs its failures.
 */
int opencode_find(char **program);
/* Plans `program run ARGUMENTS`, with the user's config and logins. Logs its failures. */
int opencode_plan_run(struct plan *plan, const struct session *session, const char *program,
                      const struct vec *arguments);
/* Warns of what would make the planned run fail or wait without a word. */
void opencode_forewarn(const struct plan *plan);
