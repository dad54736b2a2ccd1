/* Which agent a session had. The host writes that down, so that no sandbox can choose the next. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "run/agent/agent.h"
#include "session/agent_files.h"
#include "session/event_log.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_NAME_LENGTH = 256,
    MAX_TITLE_LENGTH = 200,
};

void session_note_agent(const struct session *session, const struct agent *agent)
{
    int r =
        replace_file(session->dir_fd, SESSION_AGENT_FILE, agent->name, strlen(agent->name), false);

    if (r < 0)
        log_warning("cannot note the agent in session %s, so name it when you resume: %s",
                    session->name, strerror(-r));
}

const struct agent *session_agent(const struct session *session)
{
    AUTO_BUF struct buf name = {0};

    if (read_file(session->dir_fd, SESSION_AGENT_FILE, MAX_NAME_LENGTH, &name) == 0 && name.data &&
        definition_exists(name.data))
        return agent_load(name.data);
    const struct agent *agent = agent_default();
    return agent->driver->has_conversation(agent, session, NULL) ? agent : NULL;
}

static const struct agent *agent_of_last_conversation(const struct session *session)
{
    AUTO_OWNED struct strvec names = {0};
    const struct agent *last = NULL;

    definitions_list(&names);
    VEC_EACH (const char *, name, &names) {
        const struct agent *agent = agent_load(name);
        if (agent && agent->driver->has_conversation(agent, session, NULL) &&
            (!last ||
             agent->driver->last_used(agent, session) > last->driver->last_used(last, session)))
            last = agent;
    }
    return last;
}

const struct agent *session_agent_to_resume(const struct session *session)
{
    const struct agent *agent = session_agent(session);

    if (agent && agent->driver->has_conversation(agent, session, NULL))
        return agent;
    return agent_of_last_conversation(session);
}

bool session_has_conversation(const struct session *session)
{
    return agent_of_last_conversation(session) != NULL;
}

/* In the agent's interface, the first prompt is typed after the session has begun. */
static char *first_prompt(const struct session *session)
{
    AUTO_JSON json_t *prompts = session->prompt ? NULL : event_log_read(session, "prompt");

    return session->prompt ? xstrdup(session->prompt)
                           : json_get_text(json_array_get(prompts, 0), "text");
}

char *session_title(const struct session *session)
{
    const struct agent *agent = session_agent(session);
    AUTO_FREE char *text =
        (agent ? agent->driver->title(agent, session) : NULL) ?: first_prompt(session);
    const char *start = text ? text + strspn(text, " \t\r\n") : "";

    return xstrndup(start, MIN(strcspn(start, "\r\n"), utf8_prefix(start, MAX_TITLE_LENGTH)));
}
