/* The way on for a damaged session. */
#pragma once

#include "session/session.h"

/*
 * Makes a session that is refused usable again, and one with findings clean. Every file in upper/
 * stays, and so does as much of the journal as can be trusted. Needs the lock. Logs what it finds,
 * and its failures.
 */
int session_repair(struct session *session);
