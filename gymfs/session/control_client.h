/*
 * The control socket, on which a session's daemon answers other commands. A connection carries one
 * request and one reply, each a line of JSON. A request has an "op". A reply that reports a failure
 * has an "errno"; that is EKEYREJECTED for a caller that is not the same user on the host.
 *
 *   status   replies with usage, limits and request counts, once all earlier edits are visible
 *   barrier  replies with a count of writes, once all earlier edits in the project are visible
 *   limit    see session_set_limits() in overlay/update/update.h
 *   amend    see session_update() in overlay/update/update.h
 *   checkpoint and rewind: see overlay/history/checkpoint.h
 *   raise    keeps the connection for a raiser; see raiser/raiser.h
 *   pause    serves nothing until the connection is closed, or for half a minute at most
 */
#pragma once

#include "lib/json.h"
#include "session/session.h"

#include <sys/stat.h>

#define CONTROL_NAME "control"

/* Makes the daemon's socket. Needs the session's lock. */
int control_listen(const struct session *session);
int control_send(int fd, const json_t *message);
/* -EPROTO unless the first line that arrives is one JSON object, of at most 1 GiB. */
int control_receive(int fd, json_t **message);

/*
 * Sends a request, and waits for the reply. -ECONNREFUSED if no daemon is there. -EINTR if the
 * daemon is suspended, and a signal that the caller has blocked (lib/signals.h) asks gym to end.
 */
int control_call(const struct session *session, const json_t *request, json_t **reply);
/* A number that rises with each change of the view; 0 without a daemon or a session. */
uint64_t control_count_writes(const struct session *session);

/*
 * A pause lets a caller read a session without its lock. A daemon stands still between
 * pause_begin() and pause_end(), but only for so long, and any other writer does not. So what was
 * read counts only if pause_end() says so.
 */

struct pause {
    const struct session *session;
    int connection; /* negative if no daemon was there to stop */
    struct stat journal;
};

/* Fails if there is a daemon that could not be stopped. Logs its failures. */
int pause_begin(const struct session *session, struct pause *pause);
/* Returns whether the session has stood still all along. */
bool pause_end(struct pause *pause);
