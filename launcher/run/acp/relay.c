#include "run/acp/relay.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/str.h"
#include "run/acp/allowlist.h"
#include "run/acp/conversation_index.h"
#include "run/acp/rpc.h"

#include <assert.h>

int relay_set_project(struct relay *relay, const char *dir)
{
    assert(!relay->project);
    int r = project_find(dir, relay->setup->only_dir, &relay->project);
    if (r < 0)
        return r;
    relay->start_dir = xstrdup(dir);
    relay->editor_path = xstrdup(relay->project);
    return 0;
}

static void clear_project(struct relay *relay)
{
    free(TAKE_PTR(relay->project));
    free(TAKE_PTR(relay->start_dir));
    free(TAKE_PTR(relay->editor_path));
}

int relay_start_agent(struct relay *relay, const char *session_dir, struct agent_process **agent)
{
    *agent = session_dir ? NULL : relay->own;
    VEC_EACH (struct agent_process *, known, &relay->agents) {
        if (!*agent && session_dir && known->session_dir &&
            strcmp(known->session_dir, session_dir) == 0)
            *agent = known;
    }
    if (*agent)
        return 0;
    int r = agent_start(relay->setup, relay->start_dir, session_dir, &relay->mask, agent);
    if (r < 0)
        return r;
    vec_push(&relay->agents, *agent);
    if (!session_dir)
        relay->own = *agent;
    if (relay->init_params) {
        /*
         * The editor says "initialize" once, and may have done so long before this agent started.
         */
        AUTO_JSON json_t *id = allocated(json_string("gym-initialize"));
        json_t *request = rpc_call(id, "initialize", json_deep_copy(relay->init_params));
        agent_add_call(*agent, request)->is_internal = true;
        json_array_append_new((*agent)->queued, request);
    }
    return 0;
}

struct agent_process *relay_find_agent(const struct relay *relay, const char *id)
{
    VEC_EACH (struct agent_process *, agent, &relay->agents) {
        if (id && json_object_get(agent->conversations, id))
            return agent;
    }
    return NULL;
}

static void begin_turn(const struct relay *relay, const struct agent_process *agent,
                       const json_t *request)
{
    struct pending_call *call = agent_find_call(agent, json_object_get(request, "id"));
    const json_t *params = json_object_get(request, "params");
    const char *dir = rpc_text(agent->conversations, rpc_text(params, "sessionId") ?: "");

    if (call)
        free(relay->setup->summarize(agent->session_dir, &call->changes_hash));
    if (dir)
        conversation_index_note(agent->session_dir, dir, params);
}

void relay_send_queued(struct relay *relay, struct agent_process *agent)
{
    struct path_map path_map = {relay->project, relay->editor_path, agent->view};

    while (agent->view && !agent->is_initializing && json_array_size(agent->queued) > 0) {
        json_t *call = json_incref(json_array_get(agent->queued, 0));
        const char *method = json_object_get(call, "id") ? rpc_text(call, "method") : NULL;

        json_array_remove(agent->queued, 0);
        agent->is_initializing = rpc_is(method, "initialize");
        if (rpc_is(method, "session/prompt"))
            begin_turn(relay, agent, call);
        filter_attachments(json_object_get(json_object_get(call, "params"), "prompt"),
                           agent->session_dir);
        filter_for_agent(call, &path_map);
        rpc_conn_send(&agent->conn, call);
    }
}

/* After a later start has failed, the user can fix the cause and try again from the editor. */
void relay_reap_agent(struct relay *relay, struct agent_process *agent, int status)
{
    AUTO_FREE char *reason =
        xasprintf("%s (status %d).\n%s",
                  agent->has_initialized ? "The agent has ended" : "The agent could not be started",
                  status, agent->stderr_tail.data ?: "");
    bool editor_was_told = false;

    while (ends_with(reason, "\n"))
        reason[strlen(reason) - 1] = '\0';
    VEC_EACH (const struct pending_call *, call, &agent->calls) {
        if (!call->is_internal)
            rpc_conn_send(&relay->editor, rpc_error(call->id, RPC_FAILED, "%s", reason));
        editor_was_told |= !call->is_internal;
    }
    JSON_EACH_KEY (id, agent->conversations)
        json_object_set_new(relay->ended_conversations, id, json_integer(status));
    vec_remove(&relay->agents, agent);
    if (agent == relay->own)
        relay->own = NULL;
    if (!relay->editor_is_initialized && !editor_was_told && !relay->failure)
        relay->failure = TAKE_PTR(reason);
    else if (relay->agents.count == 0 && (agent->has_initialized || !relay->editor_is_initialized))
        relay->is_over = true;
    else if (relay->agents.count == 0 && !relay->setup->dir)
        clear_project(relay);
    agent_free(agent);
}

void relay_clear(struct relay *relay)
{
    VEC_EACH (struct agent_process *, agent, &relay->agents)
        agent_free(agent);
    vec_clear(&relay->agents);
    clear_project(relay);
    rpc_conn_clear(&relay->editor);
    json_decref(relay->init_params);
    json_decref(relay->ended_conversations);
    free(relay->failure);
}
