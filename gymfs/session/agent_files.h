/*
 * The files that each agent keeps in a session, and those that it writes into a project unasked.
 * They are data here, so that a session can be reviewed without the code that runs its agent.
 */
#pragma once

#include <stdbool.h>

/* In a session: the name of the agent that last ran there. */
#define SESSION_AGENT_FILE "agent"

struct agent_files {
    const char *state_dir;   /* in the session: holds the agent's conversations */
    const char *git_file;    /* in a git directory: the agent writes it again when it is missing */
    const char *project_dir; /* in the project, with a slash: the agent installs `package` there */
    const char *package;     /* an npm package */
    const char *configs[2];  /* file names in the project, to which the agent adds `schema` */
    const char *schema;      /* the text that replaces such a file's opening brace */
};

enum {
    AGENT_KINDS = 1
};

extern const struct agent_files AGENT_FILES[AGENT_KINDS];

bool is_agent_state_dir(const char *name);
bool is_agent_git_file(const char *name);
