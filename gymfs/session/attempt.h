/* Which sessions one `gym try` has made. Each has the same group, and a number of its own. */
#pragma once

#include "session/session.h"

#define ATTEMPT_NAME "attempt"
#define ATTEMPT_OUTPUT_NAME "attempt.out" /* what the agent or the command has printed */
#define CHECK_OUTPUT_NAME "check.out"
#define CHECK_DIR "check" /* holds the fork in which the check runs */

/* Makes the session attempt `number`, from 1, of `group`, which no other `gym try` may share. */
int attempt_write(const struct session *session, const char *group, unsigned number);
/* 0 if the session is no attempt. */
unsigned attempt_number(const struct session *session);
/*
 * Appends the directories of the attempts that were made together with this one and still exist,
 * its own too, in order. Appends nothing if the session is no attempt.
 */
void attempt_list_siblings(const struct session *session, struct strvec *dirs);
