/*
 * An agent is the program that gym runs when it is given no command. Its definition (definition.h)
 * says how, and a *driver* carries that out. Code outside this directory knows an agent only
 * through this header. The files that an agent leaves in a session or a project are listed apart,
 * in agent_files.h.
 */
#pragma once

#include "config/settings.h"
#include "run/agent/definition.h"
#include "run/backend/backend.h"
#include "run/gymsh/shell_service.h"
#include "session/session.h"

enum agent_interface {
    AGENT_ONCE, /* answers one prompt, and exits */
    AGENT_TUI,
    AGENT_ACP, /* serves an editor on its standard streams */
};

/* What the command line asks of the agent. */
struct agent_request {
    enum agent_interface interface;
    const struct strvec *arguments; /* for the agent, as they were typed */
    bool resumes;                   /* gym itself asks for the last conversation to go on */

    /* agent_parse() fills in the rest. */
    char *prompt;          /* "" if there is none */
    struct strvec options; /* the arguments, less the first words of the prompt */
    size_t first_words;    /* their length; a word after an option may be that option's value */
    bool continues;        /* the arguments ask for an earlier conversation */
    const char *conversation_id; /* which one; NULL for the last */
    const char *model;           /* or NULL */
    const char *prompt_argument; /* the argument in which the prompt ends, or NULL */

    struct strvec own_arguments; /* what `arguments` points to after agent_add_to_prompt() */
};

struct agent {
    const char *name;
    const char *program_name;
    const char *program_variable; /* names another program to run in its place; or NULL */
    struct definition definition;
    const struct agent_driver *driver;
};

/* One run of an agent. The caller sets all but the last two. */
struct agent_run {
    const struct agent *agent;
    const char *program;
    const struct agent_request *request;
    const struct settings *settings;
    struct sandbox *sandbox;
    struct shell_service shell;
    void *state; /* the agent's own */
};

/* The operations that return an error log it. */
struct agent_driver {
    const char *name;

    /* Adds the command to the spec, with the user's config and logins. */
    int (*prepare)(struct agent_run *run);
    /*
     * Once the spec has the user's variables: adds the model's hosts and gym's config, which makes
     * `shell` the agent's shell. Then starts what serves the agent from the host.
     */
    int (*start)(struct agent_run *run, const char *shell);
    /* Stops that, and frees run->state, which is not NULL. */
    void (*stop)(struct agent_run *run);

    /* Whether the session may hold the conversation `id`, or any if that is NULL. */
    bool (*has_conversation)(const struct agent *agent, const struct session *session,
                             const char *id);
    /* When the agent last wrote to the session's conversations, in seconds; 0 if never. */
    double (*last_used)(const struct agent *agent, const struct session *session);
    /* The title of its last conversation, as the sandbox wrote it, for the caller to free; or NULL.
     */
    char *(*title)(const struct agent *agent, const struct session *session);
    /* Fails if what the agent keeps in the session has outgrown its limit. May be NULL. */
    int (*check_quota)(const struct session *session);

    /* For `gym doctor`: appends where the user has keys and logins for it. May be NULL. */
    void (*describe_logins)(const struct agent *agent, const struct settings *settings,
                            struct strvec *places);
    /* For `gym auth WORDS...`: becomes `program`, or returns the status to exit with. */
    int (*exec_auth)(const char *program, char **words);
};

/* The agent lasts as long as the process. NULL, with a message, if it cannot be loaded. */
const struct agent *agent_load(const char *name);
/* The agent that serves editors and `gym auth`, and that runs unless another is chosen. */
const struct agent *agent_default(void);
/* Reads request->arguments, and refuses what would lead out of the sandbox. Logs that. */
int agent_parse(const struct agent *agent, struct agent_request *request);
/* After that: changes the arguments, so that `text` ends the prompt, or else is the prompt. */
void agent_add_to_prompt(const struct agent *agent, struct agent_request *request,
                         const char *text);
void agent_request_clear(struct agent_request *request);
/* A copy of an argument, with a space before it if the agent would mistake it for an option. */
char *agent_prompt_word(const char *argument);
/* Whether the arguments have this option, with or without "=VALUE". */
bool request_has_option(const struct agent_request *request, const char *option);
/* The real path of the agent's program, for the caller to free. Logs its failures. */
int agent_find(const struct agent *agent, char **program);
/*
 * The project's last used session that holds the conversation. With NULL for `agent`, that is one
 * of the session's own agent. Logs if there is none.
 */
int agent_find_conversation(const struct agent *agent, const char *project, const char *id,
                            char **session_dir);

/* session_agent.c: records the agent that runs in the session. */
void session_note_agent(const struct session *session, const struct agent *agent);
/* The agent that last ran in the session, or NULL. */
const struct agent *session_agent(const struct session *session);
/* That one if it has a conversation there, else the last that wrote to one, else NULL. */
const struct agent *session_agent_to_resume(const struct session *session);
/* Whether the session holds a conversation of any agent. */
bool session_has_conversation(const struct session *session);
/*
 * One line that says what the session is about, for the caller to free: its conversation's title,
 * else its first prompt or command, else "". It is the sandbox's text, so quote it to print it.
 */
char *session_title(const struct session *session);

/* Calls the driver's prepare(), and adds the definition's variables and tools. Logs its failures.
 */
int agent_run_prepare(struct agent_run *run);
/* After that: starts gymsh's service, and calls start(). Logs its failures. */
int agent_run_start(struct agent_run *run);
/* Undoes prepare() and agent_run_start(), once the sandbox is gone. It may be called again. */
void agent_run_stop(struct agent_run *run);

/* A few lines that tell the agent where it is, so that it does not fight the sandbox. */
char *system_prompt_text(const struct agent_run *run);
