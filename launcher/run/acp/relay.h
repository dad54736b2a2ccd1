/* The relay's state, which its loop (acp.c) and its two directions share. */
#pragma once

#include "run/acp/agent_process.h"
#include "run/acp/path_map.h"

struct relay {
    const struct acp_setup *setup;
    sigset_t mask; /* as gym was started with */
    struct wire editor;

    char *project;   /* NULL until it is known, and with it the next two */
    char *start_dir; /* in the project */
    char *opened;    /* the project as the editor spells it */

    struct vec agents;
    struct agent *own; /* the one on this start's own session, or NULL */
    json_t *greeting;  /* the editor's parameters of "initialize", for each later agent */
    bool is_introduced;
    uint64_t questions; /* how many the agents have asked */
    json_t *lost;       /* by conversation, the status that its agent has ended with */

    char *failure; /* why the first start has failed, for whoever asks */
    bool is_over;  /* there is nothing more to serve */
};

/* Makes the project that of `dir`. */
int relay_settle(struct relay *relay, const char *dir);
/* The agent on this session, or with NULL on this start's own. Starts it, if need be. */
int relay_agent(struct relay *relay, const char *session_dir, struct agent **agent);
/* The agent that has this conversation open, or NULL. `id` may be NULL. */
struct agent *relay_holder(const struct relay *relay, const char *id);
struct places relay_places(const struct relay *relay, const struct agent *agent);
/* Sends an agent the held calls that it is ready for. */
void relay_deliver(struct relay *relay, struct agent *agent);
/* Answers all that waits on an agent which has exited, and frees it. */
void relay_bury(struct relay *relay, struct agent *agent, int status);
void relay_clear(struct relay *relay);

void relay_from_editor(struct relay *relay, struct frame *frame);
void relay_from_agent(struct relay *relay, struct agent *agent, struct frame *frame);
