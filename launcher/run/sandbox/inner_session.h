/*
 * A session inside the run's own, for a place outside the project: a git directory
 * (gitdir_session.h) or a kept one (kept_session.h). Its quota is counted apart, and its hits are
 * told as the run's.
 */
#pragma once

#include "lib/json.h"
#include "session/session.h"

struct inner_session {
    struct session *session; /* locked; NULL until it is started */
    const char *place;       /* where the command has it */
    json_t *earlier_refusals;
};

/* Takes over a session that has just been started. `place` must outlive it. */
void inner_session_begin(struct inner_session *inner, struct session *started, const char *place);
/* Copies the run's quota hits to the log of the run's own `session`, and lets go. */
void inner_session_end(const struct session *session, struct inner_session *inner);
