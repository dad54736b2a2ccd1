/* An agent's messages, none of which is trusted: what reaches the editor, and what is refused. */
#include "lib/alloc.h"
#include "run/acp/allowlist.h"
#include "run/acp/conversation_index.h"
#include "run/acp/relay.h"
#include "run/acp/rpc.h"
#include "session/event_log.h"

#include <inttypes.h>

enum {
    MAX_PENDING_REQUESTS = 1000,
    MAX_LOGGED_REFUSALS = 1000, /* so that a flood neither holds up the relay nor fills the log */
    MAX_METHOD_NAME = 200,
};

static void log_refusal(struct agent_process *agent, const char *method, const char *reason)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_FREE char *name = xstrndup(method ?: "?", MAX_METHOD_NAME);

    if (agent->refusals++ < MAX_LOGGED_REFUSALS && session_open(agent->session_dir, &session) == 0)
        event_log_note(session, "acp_refused", WORDS("method", name, "reason", reason));
}

/* A notification gets no answer. Nor does an agent that only writes: that would fill the memory. */
static void refuse(struct agent_process *agent, const struct rpc_message *rpc, enum rpc_error code,
                   const char *reason)
{
    log_refusal(agent, rpc->method, reason);
    if (rpc->kind != RPC_NOTIFICATION && !rpc->is_response && !rpc_conn_is_full(&agent->conn))
        rpc_conn_send(&agent->conn,
                      rpc_error(rpc->id, code, "gym has refused the message: it %s.", reason));
}

/* The request gets a new id, because each agent counts its requests for itself. */
static void forward_request(struct relay *relay, struct agent_process *agent,
                            const struct rpc_message *rpc)
{
    AUTO_FREE char *id = xasprintf("gym-%" PRIu64, ++relay->request_count);

    json_object_set(agent->pending_requests, id, rpc->id);
    json_object_set_new(rpc->message, "id", json_string(id));
    rpc_conn_send(&relay->editor, json_incref(rpc->message));
}

static void forward_cancel(struct relay *relay, const struct agent_process *agent,
                           const json_t *params)
{
    JSON_EACH_KEY (id, agent->pending_requests) {
        if (json_equal(json_object_get(agent->pending_requests, id),
                       json_object_get(params, "requestId")))
            rpc_conn_send(&relay->editor,
                          rpc_call(NULL, "$/cancel_request", json_pack("{ss}", "requestId", id)));
    }
}

static bool belongs_to_other_agent(const struct relay *relay, const struct agent_process *agent,
                                   const json_t *object)
{
    const struct agent_process *owner = relay_find_agent(relay, rpc_text(object, "sessionId"));

    return owner && owner != agent;
}

static void handle_call(struct relay *relay, struct agent_process *agent,
                        const struct rpc_message *rpc)
{
    if (!allowlist_has_call(rpc))
        refuse(agent, rpc, RPC_NO_SUCH_METHOD, "asks the editor to act outside the sandbox");
    else if (rpc_is(rpc->method, "$/cancel_request"))
        forward_cancel(relay, agent, rpc->params);
    else if (!rpc_text(rpc->params, "sessionId") ||
             belongs_to_other_agent(relay, agent, rpc->params))
        refuse(agent, rpc, RPC_INVALID_PARAMS, "names no conversation of this agent's");
    else if (rpc->kind == RPC_NOTIFICATION)
        rpc_conn_send(&relay->editor, json_incref(rpc->message));
    else if (json_object_size(agent->pending_requests) >= MAX_PENDING_REQUESTS)
        refuse(agent, rpc, RPC_FAILED, "is one of too many that wait for the user");
    else
        forward_request(relay, agent, rpc);
}

/* A turn that failed or was cancelled gets a summary too: what it wrote is there all the same. */
static void end_turn(struct relay *relay, const struct agent_process *agent,
                     const struct pending_call *call)
{
    uint64_t hash;
    AUTO_FREE char *line = relay->setup->summarize(agent->session_dir, &hash);

    if (!line || hash == call->changes_hash)
        return;
    json_t *params = json_pack(
        "{sO s{ss s{ss ss+}}}", "sessionId", json_object_get(call->params, "sessionId"), "update",
        "sessionUpdate", "agent_message_chunk", "content", "type", "text", "text", "\n\n", line);
    if (params)
        rpc_conn_send(&relay->editor, rpc_call(NULL, "session/update", params));
}

/* Explains a failure to reopen a conversation. opencode only says that a service has failed. */
static void end_reopen(const struct relay *relay, struct agent_process *agent,
                       const struct pending_call *call, json_t *response)
{
    const char *id = rpc_text(call->params, "sessionId") ?: "";
    const json_t *error = json_object_get(response, "error");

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
    json_object_update(response, explained);
}

/* Takes over `response`. */
static void end_call(struct relay *relay, struct agent_process *agent, struct pending_call *call,
                     json_t *response)
{
    const json_t *result = json_object_get(response, "result");
    json_t *entries = json_object_get(result, "sessions");
    json_t *dir = json_object_get(call->params, "cwd");

    if (rpc_is(call->method, "initialize")) {
        if (result)
            json_object_set_new(response, "result", filter_init_result(result));
        agent->is_initializing = false;
        agent->has_initialized = true;
        relay->editor_is_initialized = true;
    } else if (rpc_is(call->method, "session/prompt")) {
        end_turn(relay, agent, call);
    } else if (rpc_is(call->method, "session/list")) {
        if (json_is_array(entries) && !relay->setup->one_session &&
            !rpc_text(call->params, "cursor")) {
            conversation_index_complete(entries, relay->project, rpc_text(call->params, "cwd"));
            filter_for_editor(
                entries, &(struct path_map){relay->project, relay->editor_path, relay->project});
        }
    } else if (rpc_is(call->method, "session/load") || rpc_is(call->method, "session/resume")) {
        end_reopen(relay, agent, call, response);
    } else if (dir && rpc_text(result, "sessionId")) {
        json_object_set(agent->conversations, rpc_text(result, "sessionId"), dir);
    }

    if (call->is_internal)
        json_decref(response);
    else
        rpc_conn_send(&relay->editor, response);
    agent_drop_call(agent, call);
    relay_send_queued(relay, agent);
}

/* The editor must not wait for ever for an answer that was refused. */
static void handle_response(struct relay *relay, struct agent_process *agent,
                            const struct rpc_message *rpc)
{
    struct pending_call *call = agent_find_call(agent, rpc->id);
    const char *reason = rpc->reason;

    if (!reason && belongs_to_other_agent(relay, agent, json_object_get(rpc->message, "result")))
        reason = "names a conversation of another agent's";
    if (reason)
        log_refusal(agent, call ? call->method : NULL, reason);
    if (call)
        end_call(relay, agent, call,
                 reason ? rpc_error(call->id, RPC_FAILED,
                                    "gym has refused the agent's answer: it %s.", reason)
                        : json_incref(rpc->message));
}

void relay_from_agent(struct relay *relay, struct agent_process *agent, struct rpc_message *rpc)
{
    struct path_map path_map = {relay->project, relay->editor_path, agent->view};

    if (!agent->view) {
        /* The first message is acp_announce()'s. */
        free(agent->session_dir);
        agent->session_dir = json_get_text(rpc->params, "session");
        agent->view = json_get_text(rpc->params, "view");
        relay_send_queued(relay, agent);
        return;
    }
    filter_for_editor(rpc->message, &path_map);
    if (rpc->kind == RPC_RESPONSE || rpc->is_response)
        handle_response(relay, agent, rpc);
    else if (rpc->kind == RPC_REFUSED)
        refuse(agent, rpc, rpc->code, rpc->reason);
    else
        handle_call(relay, agent, rpc);
}
