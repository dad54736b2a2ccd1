/* The life of a session around one run: chosen or made, then kept, summed up or removed. */
#pragma once

#include "run/backend/backend.h"
#include "run/lifecycle/lifecycle.h"
#include "run/sandbox/join/join_group.h"
#include "run/sandbox/monitor.h"

struct run_session {
    struct session *session; /* locked, unless it was running already */
    struct join_group join_group;
};

#define AUTO_RUN_SESSION AUTO(run_session_clear)

/*
 * Starts the session or joins it (join.h). For `gym resume`, this sets run->request.resumes.
 * Logs its failures; -EKEYREJECTED if the rules of a running session block the command.
 */
int run_session_begin(struct run_session *life, struct run *run);
void run_session_log_start(const struct sandbox *sandbox);
void run_session_log_exit(const struct session *session, int status);
/*
 * Unless other commands remain in the session, removes it or keeps it, and says which on standard
 * error. If that summary has listed unmerged work, returns the session's directory, for the caller
 * to free; else NULL.
 */
char *run_session_end(struct run_session *life, const struct run *run,
                      const struct run_result *result);
void run_session_clear(struct run_session *life);
