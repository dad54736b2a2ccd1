/* Tells the session's log of each host once, and of a bounded number. Threads may share it. */
#pragma once

#include "run/net/endpoint.h"
#include "session/session.h"

#include <jansson.h>
#include <pthread.h>
#include <stdio.h>

/* The "reason" of a "host_refused" event. */
#define REFUSED_UNLISTED "not allowed"
#define REFUSED_PRIVATE "private address"
#define REFUSED_SPECIAL "reserved address"
#define REFUSED_CLOSED "no network"
#define REFUSED_MALFORMED "malformed name"

struct host_log {
    const struct session *session;
    pthread_mutex_t lock;
    struct strvec reached;
    struct strvec refused;
};

/* `reason` is NULL for a host that was reached. A malformed name is recorded as an empty one. */
void host_log_add(struct host_log *host_log, const struct endpoint *target, const char *reason);
/* What was refused, why, and the flag that allows it, for the caller to free. */
char *refusal_explain(const struct endpoint *target, const char *reason);

/*
 * Prints, for the exit summary, the hosts that were refused, with the flags that allow them.
 * `earlier` is event_log_read(session, "host_refused") from before the run. Prints nothing if there
 * were none.
 */
void host_log_print_refusals(FILE *out, const struct session *session, const json_t *earlier);
