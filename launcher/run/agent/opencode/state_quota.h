/*
 * The bound on what opencode keeps in a session: its database, changesets and logs. They may take
 * as much as the session's disk limit again. Nothing is ever deleted to make room.
 */
#pragma once

#include "session/session.h"

#include <stdbool.h>

/* By the limit that the session has now, which `gym limit` may have changed. */
bool state_is_too_large(const struct session *session);
/* -EDQUOT if it is. Logs that, with the command that raises the limit. */
int state_quota_check(const struct session *session);
