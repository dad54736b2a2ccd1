/* The editor's messages: which agent gets each, and which ones gym answers itself. */
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/acp/allowlist.h"
#include "run/acp/conversation_index.h"
#include "run/acp/relay.h"
#include "run/acp/rpc.h"

#include <string.h>
#include <sys/stat.h>

/* The functions that return a json_t return the answer for the editor, or NULL to go on. */

static bool reopens(const char *method)
{
    return rpc_is(method, "session/load") || rpc_is(method, "session/resume");
}

static bool opens(const char *method)
{
    return rpc_is(method, "session/new") || rpc_is(method, "session/fork") || reopens(method);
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
                         "gym cannot open %s: that is no absolute path "
                         "of a directory.",
                         path);
    return rpc_error(id, RPC_INVALID_PARAMS,
                     "gym cannot open %s: that is no directory of the project %s, the only one in "
                     "this sandbox. Open it in a window of its own, or name it with `-C DIR` in "
                     "the agent's arguments.",
                     path, relay->project);
}

/* Leaves the path without symlinks and "..", so that the agent opens what was checked. */
static json_t *enter_directory(struct relay *relay, const struct frame *frame)
{
    const json_t *cwd = json_object_get(frame->params, "cwd");
    const json_t *more = json_object_get(frame->params, "additionalDirectories");
    json_t *refusal = check_directory(relay, frame->id, cwd);
    AUTO_FREE char *real = real_directory(cwd);

    if (refusal)
        return refusal;
    if (!real || (!relay->project && relay_settle(relay, json_string_value(cwd)) < 0))
        return rpc_error(frame->id, RPC_FAILED, "gym cannot open %s.", json_string_value(cwd));
    for (size_t i = 0; !refusal && i < json_array_size(more); i++)
        refusal = check_directory(relay, frame->id, json_array_get(more, i));

    free(relay->opened);
    relay->opened = place_spelling(relay->project, real, json_string_value(cwd));
    if (!refusal && json_object_set_new(frame->params, "cwd", json_string(real)) < 0)
        return rpc_error(frame->id, RPC_FAILED, "gym cannot open %s: the name is not UTF-8.", real);
    return refusal;
}

static json_t *answer_without_project(struct relay *relay, const struct frame *frame)
{
    if (rpc_is(frame->method, "initialize")) {
        relay->is_introduced = true;
        return rpc_result(frame->id, filter_introduction(NULL));
    }
    if (rpc_is(frame->method, "session/list")) {
        json_t *entries = allocated(json_array());
        catalog_complete(entries, NULL, NULL);
        return rpc_result(frame->id, json_pack("{so}", "sessions", entries));
    }
    return rpc_error(frame->id, RPC_INVALID_REQUEST, "gym has no project before \"session/new\".");
}

/* A conversation that no session is known to hold goes to this start's own agent, which may. */
static int choose_agent(struct relay *relay, const struct frame *frame, struct agent **agent)
{
    const char *id = rpc_text(frame->params, "sessionId");
    AUTO_FREE char *session_dir = NULL;

    *agent = relay_holder(relay, id);
    if (*agent)
        return 0;
    if (id && !relay->setup->one_session &&
        (opens(frame->method) || rpc_is(frame->method, "session/delete")))
        session_dir = catalog_find(relay->project, id);
    return relay_agent(relay, session_dir, agent);
}

static void pass_call(struct relay *relay, struct agent *agent, const struct frame *frame)
{
    if (frame->id)
        agent_expect(agent, frame->message);
    json_array_append(agent->held, frame->message);
    relay_deliver(relay, agent);
}

static json_t *pass_request(struct relay *relay, const struct frame *frame)
{
    const char *id = rpc_text(frame->params, "sessionId") ?: "";
    const json_t *lost = json_object_get(relay->lost, id);
    struct agent *agent = NULL;

    if (lost && !opens(frame->method) && !relay_holder(relay, id))
        return rpc_error(frame->id, RPC_FAILED,
                         "This conversation's agent has ended (status %d). Its work is kept; open "
                         "the conversation again to go on.",
                         (int)json_integer_value(lost));
    int r = choose_agent(relay, frame, &agent);
    if (r < 0)
        return rpc_error(frame->id, RPC_FAILED, "gym cannot start the agent: %s", strerror(-r));
    if (wire_is_clogged(&agent->wire))
        return rpc_error(frame->id, RPC_FAILED, "The agent has stopped reading; restart it.");
    /* Already now, because the editor need not wait for the answer before it goes on. */
    if (reopens(frame->method))
        json_object_set(agent->conversations, id, json_object_get(frame->params, "cwd"));
    pass_call(relay, agent, frame);
    return NULL;
}

static json_t *take_request(struct relay *relay, const struct frame *frame)
{
    if (relay->failure) {
        relay->is_over = true;
        return rpc_error(frame->id, RPC_FAILED, "%s", relay->failure);
    }
    if (rpc_is(frame->method, "authenticate"))
        return rpc_result(frame->id, json_object());
    if (opens(frame->method) || json_is_string(json_object_get(frame->params, "cwd"))) {
        json_t *refusal = enter_directory(relay, frame);
        if (refusal)
            return refusal;
    }
    json_t *answer =
        relay->project ? pass_request(relay, frame) : answer_without_project(relay, frame);
    if (rpc_is(frame->method, "initialize") && !relay->greeting)
        relay->greeting = json_deep_copy(frame->params);
    return answer;
}

static void take_notification(struct relay *relay, const struct frame *frame)
{
    struct agent *addressee = relay_holder(relay, rpc_text(frame->params, "sessionId"));

    VEC_EACH (struct agent *, agent, &relay->agents) {
        if (agent_find_call(agent, json_object_get(frame->params, "requestId")))
            addressee = agent;
    }
    if (!addressee)
        addressee = relay->own;
    if (addressee && !wire_is_clogged(&addressee->wire))
        pass_call(relay, addressee, frame);
}

/* Takes over `answer`, and gives it the id that the agent has asked under. */
static void pass_answer(const struct relay *relay, const json_t *id, json_t *answer)
{
    AUTO_JSON json_t *owned = answer;
    const char *key = json_string_value(id) ?: "";

    VEC_EACH (struct agent *, agent, &relay->agents) {
        if (!json_object_get(agent->questions, key))
            continue;
        json_object_set(answer, "id", json_object_get(agent->questions, key));
        json_object_del(agent->questions, key);
        wire_send(&agent->wire, TAKE_PTR(owned));
        return;
    }
}

static void take_refused(struct relay *relay, const struct frame *frame)
{
    json_t *error = rpc_error(frame->id, frame->code,
                              "gym has refused the editor's message: it %s.", frame->fault);

    log_warning("a message of the editor's is refused: it %s", frame->fault);
    if (frame->is_answer)
        pass_answer(relay, frame->id, error);
    else
        wire_send(&relay->editor, error);
}

void relay_from_editor(struct relay *relay, struct frame *frame)
{
    json_t *answer = NULL;

    switch (frame->kind) {
    case FRAME_REQUEST:
        answer = take_request(relay, frame);
        break;
    case FRAME_NOTIFICATION:
        take_notification(relay, frame);
        break;
    case FRAME_RESPONSE:
        pass_answer(relay, frame->id, json_incref(frame->message));
        break;
    case FRAME_REFUSED:
        take_refused(relay, frame);
        break;
    }
    if (answer)
        wire_send(&relay->editor, answer);
}
