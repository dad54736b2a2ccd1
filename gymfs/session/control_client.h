/*
 * The socket on which a session's daemon answers. A connection carries one request and one reply,
 * each a line of JSON. A request has an "op"; a reply that reports a failure has an "errno".
 * A caller that is not the same user on the host gets only that.
 *
 *   status   usage, limits and request counts, once every earlier host edit is visible
 *   barrier  nothing, at that same moment
 *   limit    see update.h
 *   amend    see update.h
 *   pause    serve nothing until the connection is closed, or for half a minute at most
 */
#pragma once

#include "lib/json.h"
#include "session/session.h"

#include <sys/stat.h>

#define CONTROL_NAME "control"

/* Needs the lock. */
int control_listen(const struct session *session);
int control_send(int fd, const json_t *message);
/* -EPROTO unless the first line that arrives is one JSON object, of at most 1 GiB. */
int control_receive(int fd, json_t **message);

/*
 * -ECONNREFUSED if no daemon is there. -EINTR if it is suspended, and a signal that the caller has
 * put off (signals.h) asks gym to go.
 */
int control_call(const struct session *session, const json_t *request, json_t **reply);
/* Returns the connection, once the daemon stands still. */
int control_pause(const struct session *session);

/*
 * Reading a session without its lock. A daemon stands still between the two calls, but only for so
 * long, and any other writer does not. So what was read counts only if pause_end() says so.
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
