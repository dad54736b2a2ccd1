/* One sandboxed agent, as the relay sees it: a child process, and what is under way with it. */
#pragma once

#include "lib/vec.h"
#include "run/acp/acp.h"
#include "run/acp/rpc_conn.h"

#include <signal.h>

/* A request that the agent has yet to answer. */
struct call {
    json_t *id;
    char *method;
    json_t *params;   /* only sessionId, cwd and cursor */
    bool is_relays;   /* the editor does not wait for the answer */
    uint64_t changes; /* for a prompt: turn_changes_hash() as the turn began */
};

DEFINE_VEC(call_vec, struct call);

struct agent_process {
    pid_t pid;
    pid_t parent_watch;
    struct rpc_conn conn;
    int errors;             /* its standard error */
    struct buf stderr_tail; /* the end of that */

    char *session_dir; /* NULL until it is announced, unless the relay has chosen it */
    char *view;        /* NULL until it is announced */
    bool is_initializing;
    bool has_initialized;
    uint64_t refusals; /* of its messages */

    json_t *queued;           /* an array of the calls that wait for those two steps */
    struct call_vec calls;    /* struct call */
    json_t *pending_requests; /* the ids of its own open requests, by the id that the editor sees */
    json_t *conversations;    /* the directory of each that it has open, by id */
};

DEFINE_VEC(agent_process_vec, struct agent_process);

/* The child starts with the signal mask `mask`, and is ended if the caller dies. */
int agent_start(const struct acp_setup *setup, const char *dir, const char *session_dir,
                const sigset_t *mask, struct agent_process **started);
/* Takes the first message, which is acp_announce()'s. */
void agent_take_announcement(struct agent_process *agent, const struct rpc_message *rpc);
/* Copies once from its standard error to gym's. False if nothing was there. */
bool agent_pass_errors(struct agent_process *agent);
/* Whether it has exited, and with which status. */
bool agent_reap(struct agent_process *agent, int *status);
void agent_free(struct agent_process *agent);

struct call *agent_expect(struct agent_process *agent, const json_t *request);
/* NULL if no open request has this id. */
struct call *agent_find_call(const struct agent_process *agent, const json_t *id);
void agent_drop_call(struct agent_process *agent, struct call *call);
