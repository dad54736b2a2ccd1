/* One sandboxed agent, as the relay sees it: a child process, and what is under way with it. */
#pragma once

#include "lib/vec.h"
#include "run/acp/acp.h"
#include "run/acp/rpc.h"

#include <signal.h>

enum {
    TERM_TO_KILL_MS = 5000
};

/* A request that the agent has yet to answer. */
struct pending_call {
    json_t *id;
    char *method;
    json_t *params;        /* only sessionId, cwd and cursor */
    bool is_internal;      /* it is the relay's own, so the editor does not wait for it */
    uint64_t changes_hash; /* for a prompt: from summarize(), when the turn began */
};

DEFINE_VEC(pending_call_vec, struct pending_call);

struct agent_process {
    pid_t pid;
    pid_t parent_watch;
    struct rpc_conn conn;
    int stderr_fd;
    struct buf stderr_tail; /* the end of its standard error */

    char *session_dir; /* NULL until it is announced, unless the relay has chosen it */
    char *view;        /* NULL until it is announced */
    bool is_initializing;
    bool has_initialized;
    uint64_t refusals; /* how many of its messages were refused */

    json_t *queued; /* an array of the calls that wait until it is announced and initialized */
    struct pending_call_vec calls;
    json_t *pending_requests; /* the ids of its own open requests, by the id that the editor sees */
    json_t *conversations;    /* the directory of each open conversation, by id */
};

DEFINE_VEC(agent_process_vec, struct agent_process);

/* The child starts with the signal mask `mask`, and is ended if the caller dies. */
int agent_start(const struct acp_setup *setup, const char *dir, const char *session_dir,
                const sigset_t *mask, struct agent_process **started);
/* Copies once from the agent's standard error to gym's. Returns false if nothing was there. */
bool agent_forward_stderr(struct agent_process *agent);
/* Whether the agent has exited, and with which status. */
bool agent_reap(struct agent_process *agent, int *status);
void agent_free(struct agent_process *agent);

/* Notes that the agent owes a response to `request`. */
struct pending_call *agent_add_call(struct agent_process *agent, const json_t *request);
/* NULL if no open request has this id. */
struct pending_call *agent_find_call(const struct agent_process *agent, const json_t *id);
void agent_drop_call(struct agent_process *agent, struct pending_call *call);
