/* The relay's state, which its loop (acp.c) and its two directions share. */
#pragma once

#include "run/acp/agent_process.h"
#include "run/acp/path_map.h"

struct relay {
    const struct acp_setup *setup;
    sigset_t mask; /* the signal mask that gym was started with */
    struct rpc_conn editor;

    char *project;     /* NULL until it is known, as are the next two */
    char *start_dir;   /* in the project */
    char *editor_path; /* the project as the editor spells it */

    struct agent_process_vec agents;
    struct agent_process *own; /* the one on this start's own session, or NULL */
    json_t *init_params;       /* the editor's parameters of "initialize", for each later agent */
    bool editor_is_initialized;
    uint64_t request_count;      /* of the agents' requests to the editor */
    json_t *ended_conversations; /* the exit status of each one's agent, by id */

    char *failure; /* why the first start has failed, for whoever asks */
    bool is_over;  /* there is nothing more to serve */
};

/* Finds the project that `dir` belongs to, and makes it the relay's. */
int relay_set_project(struct relay *relay, const char *dir);
/* The agent on this session, or with NULL on this start's own. Starts it, unless it runs. */
int relay_start_agent(struct relay *relay, const char *session_dir, struct agent_process **agent);
/* The agent that has this conversation open, or NULL. `id` may be NULL. */
struct agent_process *relay_find_agent(const struct relay *relay, const char *id);
/* Sends an agent the queued calls that it is ready for. */
void relay_send_queued(struct relay *relay, struct agent_process *agent);
/* Answers all that waits on an agent which has exited, and frees it. */
void relay_reap_agent(struct relay *relay, struct agent_process *agent, int status);
void relay_clear(struct relay *relay);

void relay_from_editor(struct relay *relay, struct rpc_message *rpc);
void relay_from_agent(struct relay *relay, struct agent_process *agent, struct rpc_message *rpc);
