#include "run/acp/conversation_index.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "overlay/history/checkpoint.h"
#include "run/acp/rpc.h"
#include "run/agent/agent.h"
#include "session/event_log.h"

#include <string.h>
#include <sys/param.h>

#define EVENT "prompt"

enum {
    MAX_TITLE = 80
};

/* The start of the prompt's first line of text, in whole characters. */
static char *title_of(const json_t *prompt)
{
    const char *text = NULL;

    for (size_t i = 0; !text && i < json_array_size(prompt); i++)
        text = rpc_text(json_array_get(prompt, i), "text");
    text = text ? text + strspn(text, " \t\r\n") : "";
    return xstrndup(text, MIN(strcspn(text, "\r\n"), utf8_prefix(text, MAX_TITLE)));
}

void conversation_index_note(const char *session_dir, const char *dir, const json_t *params)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_FREE char *title = title_of(json_object_get(params, "prompt"));

    if (session_open(session_dir, &session) < 0)
        return;
    event_log_note(session, EVENT,
                   WORDS("text", title, "conversation", rpc_text(params, "sessionId"), "dir", dir));
    session_note_cause(session, (struct cause){.prompt = title});
}

static json_t *time_of(const json_t *event)
{
    time_t when = (time_t)json_get_count(event, "time");
    char text[32] = "";
    struct tm utc;

    if (gmtime_r(&when, &utc))
        strftime(text, sizeof text, "%FT%T.000Z", &utc);
    return json_string(text);
}

/* A conversation's first prompt is its title, and its last one its time. */
static void add_event(json_t *by_id, const json_t *event)
{
    const char *id = rpc_text(event, "conversation");
    const char *dir = rpc_text(event, "dir");

    if (!id || !dir)
        return;
    if (!json_object_get(by_id, id))
        json_object_set_new(by_id, id,
                            json_pack("{ss ss ss?}", "sessionId", id, "cwd", dir, "title",
                                      rpc_text(event, "text")));
    json_object_set_new(json_object_get(by_id, id), "updatedAt", time_of(event));
}

/* Adds the session's conversations, if it is one of the project's. */
static void read_session(const char *session_dir, const char *project, json_t *by_id)
{
    AUTO_SESSION struct session *session = NULL;

    if (session_open_listed(session_dir, &session) < 0 ||
        (project && strcmp(session->project, project) != 0))
        return;
    AUTO_JSON json_t *events = event_log_read(session, EVENT);
    JSON_EACH (event, events)
        add_event(by_id, event);
}

static int compare_times(const void *a, const void *b)
{
    return strcmp(rpc_text(*(json_t *const *)b, "updatedAt") ?: "",
                  rpc_text(*(json_t *const *)a, "updatedAt") ?: "");
}

void conversation_index_complete(json_t *entries, const char *project, const char *dir)
{
    AUTO_JSON json_t *by_id = allocated(json_object());
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_VEC struct json_vec all = {0};

    sessions_list(&dirs);
    VEC_EACH (const char *, session_dir, &dirs)
        read_session(session_dir, project, by_id);
    JSON_EACH (entry, entries) {
        vec_push(&all, json_incref(entry));
        json_object_del(by_id, rpc_text(entry, "sessionId") ?: "");
    }
    JSON_EACH_KEY (id, by_id) {
        json_t *entry = json_object_get(by_id, id);
        AUTO_FREE char *real = dir ? realpath(rpc_text(entry, "cwd"), NULL) : NULL;
        if (!dir || (real && strcmp(real, dir) == 0))
            vec_push(&all, json_incref(entry));
    }
    vec_sort(&all, compare_times);
    json_array_clear(entries);
    VEC_EACH (json_t *, entry, &all)
        json_array_append_new(entries, entry);
}

/* A conversation that began in a terminal has left no event, so the agent is asked last. */
char *conversation_index_find(const char *project, const char *id)
{
    AUTO_OWNED struct strvec dirs = {0};
    char *found = NULL;

    sessions_list(&dirs);
    VEC_EACH (const char *, session_dir, &dirs) {
        AUTO_JSON json_t *by_id = allocated(json_object());
        read_session(session_dir, project, by_id);
        if (json_object_get(by_id, id))
            return xstrdup(session_dir);
    }
    return *id && agent_find_conversation(agent_default(), project, id, &found) == 0 ? found : NULL;
}
