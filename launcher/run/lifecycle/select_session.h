/* Which session a start is in, and which of its conversations. Both log their failures. */
#pragma once

#include "run/lifecycle/lifecycle.h"

/*
 * The directory of the session that is named, or of the one whose conversation goes on; else of a
 * new one, which is named after `purpose` or the project.
 */
int select_session(const struct run *run, const char *purpose, char **dir);
/* Checks that the session has what -c or -s asks for, and sets run->request.resumes. */
int select_conversation(struct run *run, const struct session *session);
