/*
 * The editor's messages: which agent gets each, and which ones gym answers itself. A function here
 * that returns a json_t returns the response for the editor, or NULL if there is none yet.
 */
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/acp/allowlist.h"
#include "run/acp/conversation_index.h"
#include "run/acp/relay.h"
#include "run/acp/rpc.h"

#include <string.h>
#include <sys/stat.h>

static bool reopens_conversation(const char *method)
{
    return rpc_is(method, "session/load") || rpc_is(method, "session/resume");
}

static bool opens_conversation(const char *method)
{
    return rpc_is(method, "session/new") || rpc_is(method, "session/fork") ||
           reopens_conversation(method);
}

/* NULL unless the string names a directory by its absolute path. */
static char *real_directory(const json_t *string)
{
    const char *path = json_string_value(string);
    struct stat st;

    if (!path || *path != '/' || strlen(path) != json_string_length(string))
        return NULL;
    return stat(path, &st) == 0 && S_ISDIR(st.st_mode) ? realpath(path, NULL) : NULL;
}

static json_t *check_directory(const struct relay *relay, json_t *id, const json_t *string)
{
    AUTO_FREE char *real = real_directory(string);
    const char *path = json_string_value(string) ?: "(none)";

    if (real && path_is_within(real, relay->project ?: real))
        return NULL;
    if (!relay->project)
        return rpc_error(id, RPC_INVALID_PARAMS,
                         "gym cannot open %s: that is no absolute path of a directory.", path);
    return rpc_error(id, RPC_INVALID_PARAMS,
                     "gym cannot open %s: that is no directory of the project %s, the only one in "
                     "this sandbox. Open it in a window of its own, or name it with `-C DIR` in "
                     "the agent's arguments.",
                     path, relay->project);
}

/* Leaves the path without symlinks and "..", so that the agent opens what was checked. */
static json_t *enter_directory(struct relay *relay, const struct rpc_message *rpc)
{
    const json_t *cwd = json_object_get(rpc->params, "cwd");
    const json_t *more = json_object_get(rpc->params, "additionalDirectories");
    json_t *refusal = check_directory(relay, rpc->id, cwd);
    AUTO_FREE char *real = real_directory(cwd);

    if (refusal)
        return refusal;
    if (!real || (!relay->project && relay_set_project(relay, json_string_value(cwd)) < 0))
        return rpc_error(rpc->id, RPC_FAILED, "gym cannot open %s.", json_string_value(cwd));
    for (size_t i = 0; !refusal && i < json_array_size(more); i++)
        refusal = check_directory(relay, rpc->id, json_array_get(more, i));

    free(relay->editor_path);
    relay->editor_path = path_map_editor_path(relay->project, real, json_string_value(cwd));
    if (!refusal && json_object_set_new(rpc->params, "cwd", json_string(real)) < 0)
        return rpc_error(rpc->id, RPC_FAILED, "gym cannot open %s: the name is not UTF-8.", real);
    return refusal;
}

static json_t *respond_without_project(struct relay *relay, const struct rpc_message *rpc)
{
    if (rpc_is(rpc->method, "initialize")) {
        relay->editor_is_initialized = true;
        return rpc_result(rpc->id, filter_init_result(NULL));
    }
    if (rpc_is(rpc->method, "session/list")) {
        json_t *entries = allocated(json_array());
        conversation_index_complete(entries, NULL, NULL);
        return rpc_result(rpc->id, json_pack("{so}", "sessions", entries));
    }
    return rpc_error(rpc->id, RPC_INVALID_REQUEST, "gym has no project before \"session/new\".");
}

static void forward_call(struct relay *relay, struct agent_process *agent,
                         const struct rpc_message *rpc)
{
    if (rpc->id)
        agent_add_call(agent, rpc->message);
    json_array_append(agent->queued, rpc->message);
    relay_send_queued(relay, agent);
}

static json_t *forward_request(struct relay *relay, const struct rpc_message *rpc)
{
    const char *id = rpc_text(rpc->params, "sessionId") ?: "";
    const json_t *status = json_object_get(relay->ended_conversations, id);
    struct agent_process *agent = relay_find_agent(relay, rpc_text(rpc->params, "sessionId"));
    AUTO_FREE char *session_dir = NULL;

    if (status && !opens_conversation(rpc->method) && !relay_find_agent(relay, id))
        return rpc_error(rpc->id, RPC_FAILED,
                         "This conversation's agent has ended (status %d). Its work is kept; open "
                         "the conversation again to go on.",
                         (int)json_integer_value(status));
    /* A conversation that no session is known to hold goes to this start's own agent. */
    if (!agent && rpc_text(rpc->params, "sessionId") && !relay->setup->one_session &&
        (opens_conversation(rpc->method) || rpc_is(rpc->method, "session/delete")))
        session_dir = conversation_index_find(relay->project, id);
    int r = agent ? 0 : relay_start_agent(relay, session_dir, &agent);
    if (r < 0)
        return rpc_error(rpc->id, RPC_FAILED, "gym cannot start the agent: %s", strerror(-r));
    if (rpc_conn_is_full(&agent->conn))
        return rpc_error(rpc->id, RPC_FAILED, "The agent has stopped reading; restart it.");
    /* The conversation counts as open at once, because the editor need not wait for the answer. */
    if (reopens_conversation(rpc->method))
        json_object_set(agent->conversations, id, json_object_get(rpc->params, "cwd"));
    forward_call(relay, agent, rpc);
    return NULL;
}

static json_t *handle_request(struct relay *relay, const struct rpc_message *rpc)
{
    if (relay->failure) {
        relay->is_over = true;
        return rpc_error(rpc->id, RPC_FAILED, "%s", relay->failure);
    }
    if (rpc_is(rpc->method, "authenticate"))
        return rpc_result(rpc->id, json_object());
    if (opens_conversation(rpc->method) || json_is_string(json_object_get(rpc->params, "cwd"))) {
        json_t *refusal = enter_directory(relay, rpc);
        if (refusal)
            return refusal;
    }
    json_t *response =
        relay->project ? forward_request(relay, rpc) : respond_without_project(relay, rpc);
    if (rpc_is(rpc->method, "initialize") && !relay->init_params)
        relay->init_params = json_deep_copy(rpc->params);
    return response;
}

static void handle_notification(struct relay *relay, const struct rpc_message *rpc)
{
    struct agent_process *target = relay_find_agent(relay, rpc_text(rpc->params, "sessionId"));

    VEC_EACH (struct agent_process *, agent, &relay->agents) {
        if (agent_find_call(agent, json_object_get(rpc->params, "requestId")))
            target = agent;
    }
    if (!target)
        target = relay->own;
    if (target && !rpc_conn_is_full(&target->conn))
        forward_call(relay, target, rpc);
}

/* Takes over `response`, and gives it the id that the agent has asked under. */
static void forward_response(const struct relay *relay, const json_t *id, json_t *response)
{
    AUTO_JSON json_t *owned = response;
    const char *key = json_string_value(id) ?: "";

    VEC_EACH (struct agent_process *, agent, &relay->agents) {
        if (!json_object_get(agent->pending_requests, key))
            continue;
        json_object_set(response, "id", json_object_get(agent->pending_requests, key));
        json_object_del(agent->pending_requests, key);
        rpc_conn_send(&agent->conn, TAKE_PTR(owned));
        return;
    }
}

static void handle_refused(struct relay *relay, const struct rpc_message *rpc)
{
    json_t *error =
        rpc_error(rpc->id, rpc->code, "gym has refused the editor's message: it %s.", rpc->reason);

    log_warning("a message of the editor's is refused: it %s", rpc->reason);
    if (rpc->is_response)
        forward_response(relay, rpc->id, error);
    else
        rpc_conn_send(&relay->editor, error);
}

void relay_from_editor(struct relay *relay, struct rpc_message *rpc)
{
    if (rpc->kind == RPC_NOTIFICATION) {
        handle_notification(relay, rpc);
    } else if (rpc->kind == RPC_RESPONSE) {
        forward_response(relay, rpc->id, json_incref(rpc->message));
    } else if (rpc->kind == RPC_REFUSED) {
        handle_refused(relay, rpc);
    } else {
        json_t *response = handle_request(relay, rpc);
        if (response)
            rpc_conn_send(&relay->editor, response);
    }
}
