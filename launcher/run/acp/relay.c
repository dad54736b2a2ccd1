#include "run/acp/relay.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/str.h"
#include "run/acp/allowlist.h"
#include "run/acp/attachments.h"
#include "run/acp/conversation_index.h"
#include "run/acp/rpc.h"
#include "run/acp/turn_changes.h"

int relay_set_project(struct relay *relay, const char *dir)
{
    int r = project_find(dir, relay->setup->only_dir, &relay->project);

    if (r < 0)
        return r;
    relay->start_dir = xstrdup(dir);
    relay->opened = xstrdup(relay->project);
    return 0;
}

static void unsettle(struct relay *relay)
{
    free(TAKE_PTR(relay->project));
    free(TAKE_PTR(relay->start_dir));
    free(TAKE_PTR(relay->opened));
}

/* The editor says "initialize" once, and may have done so long before this agent started. */
static void repeat_greeting(const struct relay *relay, struct agent_process *agent)
{
    AUTO_JSON json_t *id = allocated(json_string("gym-initialize"));
    json_t *request = rpc_call(id, "initialize", json_deep_copy(relay->init_params));

    agent_expect(agent, request)->is_relays = true;
    json_array_append_new(agent->queued, request);
}

static struct agent_process *agent_on(const struct relay *relay, const char *session_dir)
{
    VEC_EACH (struct agent_process *, agent, &relay->agents) {
        if (agent->session_dir && strcmp(agent->session_dir, session_dir) == 0)
            return agent;
    }
    return NULL;
}

int relay_agent(struct relay *relay, const char *session_dir, struct agent_process **agent)
{
    *agent = session_dir ? agent_on(relay, session_dir) : relay->own;
    if (*agent)
        return 0;
    int r = agent_start(relay->setup, relay->start_dir, session_dir, &relay->mask, agent);
    if (r < 0)
        return r;
    vec_push(&relay->agents, *agent);
    if (!session_dir)
        relay->own = *agent;
    if (relay->init_params)
        repeat_greeting(relay, *agent);
    return 0;
}

struct agent_process *relay_holder(const struct relay *relay, const char *id)
{
    VEC_EACH (struct agent_process *, agent, &relay->agents) {
        if (id && json_object_get(agent->conversations, id))
            return agent;
    }
    return NULL;
}

struct path_map relay_path_map(const struct relay *relay, const struct agent_process *agent)
{
    return (struct path_map){relay->project, relay->opened, agent->view};
}

static void begin_turn(const struct agent_process *agent, const json_t *request)
{
    struct call *call = agent_find_call(agent, json_object_get(request, "id"));
    const json_t *params = json_object_get(request, "params");
    const char *dir = rpc_text(agent->conversations, rpc_text(params, "sessionId") ?: "");

    if (call)
        call->changes = turn_changes_hash(agent->session_dir);
    if (dir)
        conversation_index_note(agent->session_dir, dir, params);
}

void relay_deliver(struct relay *relay, struct agent_process *agent)
{
    struct path_map path_map = relay_path_map(relay, agent);

    while (agent->view && !agent->is_initializing && json_array_size(agent->queued) > 0) {
        json_t *call = json_incref(json_array_get(agent->queued, 0));
        const char *method = json_object_get(call, "id") ? rpc_text(call, "method") : NULL;

        json_array_remove(agent->queued, 0);
        agent->is_initializing = rpc_is(method, "initialize");
        if (rpc_is(method, "session/prompt"))
            begin_turn(agent, call);
        attachments_withhold(json_object_get(json_object_get(call, "params"), "prompt"),
                             agent->session_dir);
        filter_for_agent(call, &path_map);
        rpc_conn_send(&agent->conn, call);
    }
}

static char *obituary(const struct agent_process *agent, int status)
{
    char *text =
        xasprintf("%s (status %d).\n%s",
                  agent->has_initialized ? "The agent has ended" : "The agent could not be started",
                  status, agent->stderr_tail.data ?: "");

    while (ends_with(text, "\n"))
        text[strlen(text) - 1] = '\0';
    return text;
}

/* Returns whether the editor was waiting for anything. */
static bool fail_calls(struct relay *relay, const struct agent_process *agent, const char *reason)
{
    bool has_told = false;

    VEC_EACH (const struct call *, call, &agent->calls) {
        if (!call->is_relays)
            rpc_conn_send(&relay->editor, rpc_error(call->id, RPC_FAILED, "%s", reason));
        has_told |= !call->is_relays;
    }
    return has_told;
}

static void note_lost(struct relay *relay, const struct agent_process *agent, int status)
{
    json_t *open = agent->conversations;

    for (void *at = json_object_iter(open); at; at = json_object_iter_next(open, at))
        json_object_set_new(relay->lost, json_object_iter_key(at), json_integer(status));
}

/* After a later start has failed, the user can mend the cause and try again from the editor. */
void relay_reap_agent(struct relay *relay, struct agent_process *agent, int status)
{
    AUTO_FREE char *reason = obituary(agent, status);
    bool has_told = fail_calls(relay, agent, reason);

    note_lost(relay, agent, status);
    vec_remove(&relay->agents, agent);
    if (agent == relay->own)
        relay->own = NULL;
    if (!relay->is_introduced && !has_told && !relay->failure)
        relay->failure = TAKE_PTR(reason);
    else if (relay->agents.count == 0 && (agent->has_initialized || !relay->is_introduced))
        relay->is_over = true;
    else if (relay->agents.count == 0 && !relay->setup->dir)
        unsettle(relay);
    agent_free(agent);
}

void relay_clear(struct relay *relay)
{
    VEC_EACH (struct agent_process *, agent, &relay->agents)
        agent_free(agent);
    vec_clear(&relay->agents);
    unsettle(relay);
    rpc_conn_clear(&relay->editor);
    json_decref(relay->init_params);
    json_decref(relay->lost);
    free(relay->failure);
}
