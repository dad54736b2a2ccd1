/*
 * The Agent Client Protocol between an editor, on standard input and output, and sandboxed agents.
 *
 *   editor ── relay ─┬─ gym ── sandbox ── opencode acp     this start's own session
 *                    └─ gym ── sandbox ── opencode acp     that of an earlier conversation
 *
 * The relay is on the host, and no other process holds the editor's streams. Each gym beneath it is
 * an ordinary run, in any mode, with pipes for streams. allowlist.h has the rules for what crosses.
 */
#pragma once

#include "session/session.h"

struct acp_setup {
    const char *dir;     /* where to start; NULL: where the editor first opens a conversation */
    bool only_dir;       /* as for project_find() */
    bool one_session;    /* the user has named it, so no other is opened */
    const char *failure; /* why nothing can be started, or NULL */
    /*
     * Runs the agent in `dir`, on the session in `session_dir`, or with NULL on this start's own.
     * It is called in a child process, and returns the status to exit with.
     */
    int (*run)(const char *dir, const char *session_dir, void *context);
    void *context;
    /*
     * Returns a line of Markdown about what waits for review in a session, for the caller to free;
     * NULL if nothing does. Sets `hash` to a number that differs whenever the changes or commits
     * do.
     */
    char *(*summarize)(const char *session_dir, uint64_t *hash);
};

/* Relays until the editor or the last agent is gone, and returns the status to exit with. */
int acp_serve(const struct acp_setup *setup);
/*
 * Tells the relay the session, and the path `view` at which the agent has the project. `run` calls
 * this before the sandbox starts, which is why the relay can trust it. Logs its failures.
 */
int acp_announce(const struct session *session, const char *view);

/*
 * Gives gym's own environment a HOME, and the system's directories at the end of PATH. If the agent
 * is not on PATH, but where an installer usually puts it, sets the variable that names it.
 */
void desktop_env_complete(void);
