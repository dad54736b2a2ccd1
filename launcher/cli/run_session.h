/* The life of a session around one run: chosen or made, then kept, summed up or removed. */
#pragma once

#include "base/json.h"
#include "cli/run.h"
#include "sandbox/outcome.h"
#include "sandbox/plan.h"

struct run_session {
    struct session *session;  /* locked */
    json_t *earlier_refusals; /* of hosts */
    json_t *earlier_quota_hits;
};

#define AUTO_RUN_SESSION AUTO(run_session_clear)

/* For `gym resume`, this sets run->request.resumes. Logs its failures. */
int run_session_begin(struct run_session *life, struct run *run);
void run_session_log_start(const struct session *session, const struct plan *plan);
void run_session_log_exit(const struct session *session, int status);
/*
 * Removes the session or keeps it, and says which on standard error. If that summary has listed
 * unmerged work, returns the session's directory, for the caller to free; else NULL.
 */
char *run_session_end(struct run_session *life, const struct run *run,
                      const struct outcome *outcome);
void run_session_clear(struct run_session *life);
