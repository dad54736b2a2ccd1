/* How long nobody has had a use for a session. */
#pragma once

#include "review/changes/review.h"

/*
 * For a spent session, a time since which it has been spent and unused: the latest at which it was
 * started, stopped, written or merged, or at which the project came to agree with one of its
 * changes. Reading a session does not move it. If that cannot be told, it is now.
 */
time_t session_last_used(const struct review *review);
