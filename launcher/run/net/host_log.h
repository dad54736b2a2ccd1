/* Tells the session's log of each host once, and of a bounded number. Threads may share it. */
#pragma once

#include "run/net/net_policy.h"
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
    const struct net_policy *policy; /* for its presets */
    pthread_mutex_t lock;
    struct strvec reached;
    struct strvec refused;
};

/* `reason` is NULL for a host that was reached. A malformed name is recorded as an empty one. */
void host_log_add(struct host_log *host_log, const struct endpoint *target, const char *reason);

/* A refusal, as the log has it. */
struct refusal {
    struct endpoint target;
    const char *reason;
    const char *preset; /* one that would allow it, or NULL */
};

/* The result points into the "host_refused" event. */
struct refusal refusal_of_event(const json_t *event);
/*
 * What was refused, why, and the command that allows it, for the caller to free. `session` is NULL
 * if it will be gone before anyone could type that.
 */
char *refusal_explain(const struct refusal *refusal, const struct session *session);

/*
 * Prints, for the exit summary, the hosts that were refused, with the commands that allow them.
 * `earlier` is event_log_read(session, "host_refused") from before the run. Prints nothing if there
 * were none.
 */
void host_log_print_refusals(FILE *out, const struct session *session, const json_t *earlier,
                             bool session_stays);
/* Appends a "host_refused" event for each host that the session was refused, and still lacks. */
void host_log_open_refusals(const struct session *session, json_t *refusals);
