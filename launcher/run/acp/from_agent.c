/* An agent's messages, none of which is trusted: what reaches the editor, and what is refused. */
#include "lib/alloc.h"
#include "run/acp/allowlist.h"
#include "run/acp/conversation_index.h"
#include "run/acp/relay.h"
#include "run/acp/rpc.h"
#include "run/acp/turn_changes.h"
#include "session/event_log.h"

#include <inttypes.h>

enum {
    MAX_QUESTIONS = 1000,
    MAX_LOGGED = 1000, /* so that a flood neither holds up the relay nor fills the log */
    LONGEST_NAME = 200,
};

static void log_refusal(struct agent_process *agent, const char *method, const char *fault)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *fields = allocated(json_object());
    AUTO_FREE char *name = xstrndup(method ?: "?", LONGEST_NAME);

    json_set_text(fields, "method", name);
    json_set_text(fields, "reason", fault);
    if (agent->refusals++ < MAX_LOGGED && session_open(agent->session_dir, &session) == 0)
        event_log_add(session, "acp_refused", fields);
}

/* A notification gets no answer. Nor does an agent that only writes: that would fill the memory. */
static void refuse(struct agent_process *agent, const struct rpc_message *rpc, enum rpc_error code,
                   const char *fault)
{
    log_refusal(agent, rpc->method, fault);
    if (rpc->kind != RPC_NOTIFICATION && !rpc->is_answer && !rpc_conn_is_clogged(&agent->conn))
        rpc_conn_send(&agent->conn,
                      rpc_error(rpc->id, code, "gym has refused the message: it %s.", fault));
}

/* Under a new id, because each agent counts its requests for itself. */
static void ask_editor(struct relay *relay, struct agent_process *agent,
                       const struct rpc_message *rpc)
{
    AUTO_FREE char *id = xasprintf("gym-%" PRIu64, ++relay->pending_requests);

    json_object_set(agent->pending_requests, id, rpc->id);
    json_object_set_new(rpc->message, "id", json_string(id));
    rpc_conn_send(&relay->editor, json_incref(rpc->message));
}

static void withdraw_question(struct relay *relay, const struct agent_process *agent,
                              const json_t *params)
{
    json_t *open = agent->pending_requests;

    for (void *at = json_object_iter(open); at; at = json_object_iter_next(open, at)) {
        if (json_equal(json_object_iter_value(at), json_object_get(params, "requestId")))
            rpc_conn_send(&relay->editor,
                          rpc_call(NULL, "$/cancel_request",
                                   json_pack("{ss}", "requestId", json_object_iter_key(at))));
    }
}

static bool is_anothers(const struct relay *relay, const struct agent_process *agent,
                        const json_t *object)
{
    const struct agent_process *holder = relay_holder(relay, rpc_text(object, "sessionId"));

    return holder && holder != agent;
}

static void take_call(struct relay *relay, struct agent_process *agent,
                      const struct rpc_message *rpc)
{
    if (!allowlist_has_call(rpc))
        refuse(agent, rpc, RPC_NO_SUCH_METHOD, "asks the editor to act outside the sandbox");
    else if (rpc_is(rpc->method, "$/cancel_request"))
        withdraw_question(relay, agent, rpc->params);
    else if (!rpc_text(rpc->params, "sessionId") || is_anothers(relay, agent, rpc->params))
        refuse(agent, rpc, RPC_INVALID_PARAMS, "names no conversation of this agent's");
    else if (rpc->kind == RPC_NOTIFICATION)
        rpc_conn_send(&relay->editor, json_incref(rpc->message));
    else if (json_object_size(agent->pending_requests) >= MAX_QUESTIONS)
        refuse(agent, rpc, RPC_FAILED, "is one of too many that wait for the user");
    else
        ask_editor(relay, agent, rpc);
}

/* Also after a turn that failed or was cancelled: what it wrote is there all the same. */
static void end_turn(struct relay *relay, const struct agent_process *agent,
                     const struct call *call)
{
    AUTO_FREE char *line = turn_changes_line(agent->session_dir, call->changes);
    json_t *params =
        line ? json_pack("{sO s{ss s{ss ss+}}}", "sessionId",
                         json_object_get(call->params, "sessionId"), "update", "sessionUpdate",
                         "agent_message_chunk", "content", "type", "text", "text", "\n\n", line)
             : NULL;

    if (params)
        rpc_conn_send(&relay->editor, rpc_call(NULL, "session/update", params));
}

static void end_initialize(struct relay *relay, struct agent_process *agent, json_t *answer)
{
    const json_t *result = json_object_get(answer, "result");

    if (result)
        json_object_set_new(answer, "result", filter_init_result(result));
    agent->is_initializing = false;
    agent->has_initialized = true;
    relay->is_introduced = true;
}

static void note_conversation(struct agent_process *agent, const struct call *call,
                              const json_t *answer)
{
    const char *id = rpc_text(json_object_get(answer, "result"), "sessionId");
    json_t *dir = json_object_get(call->params, "cwd");

    if (id && dir)
        json_object_set(agent->conversations, id, dir);
}

static void complete_list(const struct relay *relay, const struct call *call, const json_t *answer)
{
    json_t *entries = json_object_get(json_object_get(answer, "result"), "sessions");

    if (!json_is_array(entries) || relay->setup->one_session || rpc_text(call->params, "cursor"))
        return;
    conversation_index_complete(entries, relay->project, rpc_text(call->params, "cwd"));
    filter_for_editor(entries, &(struct path_map){relay->project, relay->opened, relay->project});
}

/* opencode only says that a service has failed. */
static void end_reopening(const struct relay *relay, struct agent_process *agent,
                          const struct call *call, json_t *answer)
{
    const char *id = rpc_text(call->params, "sessionId") ?: "";
    const json_t *error = json_object_get(answer, "error");

    if (!error)
        return;
    json_object_del(agent->conversations, id);
    if (agent != relay->own)
        return;
    AUTO_JSON json_t *explained = rpc_error(
        call->id, RPC_INVALID_PARAMS, "gym cannot open the conversation %s. %s (%s)", id,
        relay->setup->one_session
            ? "The agent's arguments name one session, which may not be the one that holds it."
            : "Its session may have been discarded, or belong to another project.",
        rpc_text(error, "message") ?: "");
    json_object_update(answer, explained);
}

/* Takes over `answer`. */
static void end_call(struct relay *relay, struct agent_process *agent, struct call *call,
                     json_t *answer)
{
    if (rpc_is(call->method, "initialize"))
        end_initialize(relay, agent, answer);
    else if (rpc_is(call->method, "session/prompt"))
        end_turn(relay, agent, call);
    else if (rpc_is(call->method, "session/list"))
        complete_list(relay, call, answer);
    else if (rpc_is(call->method, "session/load") || rpc_is(call->method, "session/resume"))
        end_reopening(relay, agent, call, answer);
    else
        note_conversation(agent, call, answer);

    if (call->is_relays)
        json_decref(answer);
    else
        rpc_conn_send(&relay->editor, answer);
    agent_drop_call(agent, call);
    relay_deliver(relay, agent);
}

/* The editor must not wait for ever for an answer that was refused. */
static void take_answer(struct relay *relay, struct agent_process *agent,
                        const struct rpc_message *rpc)
{
    struct call *call = agent_find_call(agent, rpc->id);
    const char *fault = rpc->fault;

    if (!fault && is_anothers(relay, agent, json_object_get(rpc->message, "result")))
        fault = "names a conversation of another agent's";
    if (fault)
        log_refusal(agent, call ? call->method : NULL, fault);
    if (call)
        end_call(relay, agent, call,
                 fault ? rpc_error(call->id, RPC_FAILED,
                                   "gym has refused the agent's answer: it %s.", fault)
                       : json_incref(rpc->message));
}

void relay_from_agent(struct relay *relay, struct agent_process *agent, struct rpc_message *rpc)
{
    struct path_map path_map = relay_path_map(relay, agent);

    if (!agent->view) {
        agent_take_announcement(agent, rpc);
        relay_deliver(relay, agent);
        return;
    }
    filter_for_editor(rpc->message, &path_map);
    if (rpc->kind == RPC_RESPONSE || rpc->is_answer)
        take_answer(relay, agent, rpc);
    else if (rpc->kind == RPC_REFUSED)
        refuse(agent, rpc, rpc->code, rpc->fault);
    else
        take_call(relay, agent, rpc);
}
