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
    MOST_QUESTIONS = 1000,
    MOST_LOGGED = 1000, /* so that a flood neither holds up the relay nor fills the log */
    LONGEST_NAME = 200,
};

static void log_refusal(struct agent *agent, const char *method, const char *fault)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *fields = allocated(json_object());
    AUTO_FREE char *name = xstrndup(method ?: "?", LONGEST_NAME);

    json_set_text(fields, "method", name);
    json_set_text(fields, "reason", fault);
    if (agent->refusals++ < MOST_LOGGED && session_open(agent->session_dir, &session) == 0)
        events_add(session, "acp_refused", fields);
}

/* A notification gets no answer. Nor does an agent that only writes: that would fill the memory. */
static void refuse(struct agent *agent, const struct frame *frame, enum rpc_error code,
                   const char *fault)
{
    log_refusal(agent, frame->method, fault);
    if (frame->kind != FRAME_NOTIFICATION && !frame->is_answer && !wire_is_clogged(&agent->wire))
        wire_send(&agent->wire,
                  rpc_error(frame->id, code, "gym has refused the message: it %s.", fault));
}

/* Under a new id, because each agent counts its requests for itself. */
static void ask_editor(struct relay *relay, struct agent *agent, const struct frame *frame)
{
    AUTO_FREE char *id = xasprintf("gym-%" PRIu64, ++relay->questions);

    json_object_set(agent->questions, id, frame->id);
    json_object_set_new(frame->message, "id", json_string(id));
    wire_send(&relay->editor, json_incref(frame->message));
}

static void withdraw_question(struct relay *relay, const struct agent *agent, const json_t *params)
{
    json_t *open = agent->questions;

    for (void *at = json_object_iter(open); at; at = json_object_iter_next(open, at)) {
        if (json_equal(json_object_iter_value(at), json_object_get(params, "requestId")))
            wire_send(&relay->editor,
                      rpc_call(NULL, "$/cancel_request",
                               json_pack("{ss}", "requestId", json_object_iter_key(at))));
    }
}

static bool is_anothers(const struct relay *relay, const struct agent *agent, const json_t *object)
{
    const struct agent *holder = relay_holder(relay, rpc_text(object, "sessionId"));

    return holder && holder != agent;
}

static void take_call(struct relay *relay, struct agent *agent, const struct frame *frame)
{
    if (!filter_admits(frame))
        refuse(agent, frame, RPC_NO_SUCH_METHOD, "asks the editor to act outside the sandbox");
    else if (rpc_is(frame->method, "$/cancel_request"))
        withdraw_question(relay, agent, frame->params);
    else if (!rpc_text(frame->params, "sessionId") || is_anothers(relay, agent, frame->params))
        refuse(agent, frame, RPC_INVALID_PARAMS, "names no conversation of this agent's");
    else if (frame->kind == FRAME_NOTIFICATION)
        wire_send(&relay->editor, json_incref(frame->message));
    else if (json_object_size(agent->questions) >= MOST_QUESTIONS)
        refuse(agent, frame, RPC_FAILED, "is one of too many that wait for the user");
    else
        ask_editor(relay, agent, frame);
}

/* Also after a turn that failed or was cancelled: what it wrote is there all the same. */
static void end_turn(struct relay *relay, const struct agent *agent, const struct call *call)
{
    AUTO_FREE char *line = changes_line(agent->session_dir, call->changes);
    json_t *params =
        line ? json_pack("{sO s{ss s{ss ss+}}}", "sessionId",
                         json_object_get(call->params, "sessionId"), "update", "sessionUpdate",
                         "agent_message_chunk", "content", "type", "text", "text", "\n\n", line)
             : NULL;

    if (params)
        wire_send(&relay->editor, rpc_call(NULL, "session/update", params));
}

static void end_initialize(struct relay *relay, struct agent *agent, json_t *answer)
{
    const json_t *result = json_object_get(answer, "result");

    if (result)
        json_object_set_new(answer, "result", filter_introduction(result));
    agent->is_initializing = false;
    agent->has_initialized = true;
    relay->is_introduced = true;
}

static void note_conversation(struct agent *agent, const struct call *call, const json_t *answer)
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
    catalog_complete(entries, relay->project, rpc_text(call->params, "cwd"));
    filter_for_editor(entries, &(struct places){relay->project, relay->opened, relay->project});
}

/* opencode only says that a service has failed. */
static void end_reopening(const struct relay *relay, struct agent *agent, const struct call *call,
                          json_t *answer)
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
static void end_call(struct relay *relay, struct agent *agent, struct call *call, json_t *answer)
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
        wire_send(&relay->editor, answer);
    agent_drop_call(agent, call);
    relay_deliver(relay, agent);
}

/* The editor must not wait for ever for an answer that was refused. */
static void take_answer(struct relay *relay, struct agent *agent, const struct frame *frame)
{
    struct call *call = agent_find_call(agent, frame->id);
    const char *fault = frame->fault;

    if (!fault && is_anothers(relay, agent, json_object_get(frame->message, "result")))
        fault = "names a conversation of another agent's";
    if (fault)
        log_refusal(agent, call ? call->method : NULL, fault);
    if (call)
        end_call(relay, agent, call,
                 fault ? rpc_error(call->id, RPC_FAILED,
                                   "gym has refused the agent's answer: it %s.", fault)
                       : json_incref(frame->message));
}

void relay_from_agent(struct relay *relay, struct agent *agent, struct frame *frame)
{
    struct places places = relay_places(relay, agent);

    if (!agent->view) {
        agent_take_announcement(agent, frame);
        relay_deliver(relay, agent);
        return;
    }
    filter_for_editor(frame->message, &places);
    if (frame->kind == FRAME_RESPONSE || frame->is_answer)
        take_answer(relay, agent, frame);
    else if (frame->kind == FRAME_REFUSED)
        refuse(agent, frame, frame->code, frame->fault);
    else
        take_call(relay, agent, frame);
}
