/*
 * Command rules, as the commands that start a sandbox use them. docs/rules.md has the rules.
 *
 * gymsh judges each command itself, inside the sandbox, so the host never parses a command line
 * that the sandbox wrote. It then tells a process on the host, which writes the log and passes
 * the daemon's barrier.
 */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

/* For `gym run -- COMMAND`. -EPERM if a rule blocks it. Logs that, and its other failures. */
int policy_check_argv(const struct settings *settings, const struct vec *argv);

/* What stands behind gymsh on the host. All zeros is one that has not started. */
struct policy_service {
    char *program; /* the host's gymsh */
    char *dir;     /* temporary: the socket, the rules and a link to gymsh */
    char *rules;   /* as gymsh reads them */
    pid_t scribe;  /* the process that takes its reports */
};

/*
 * Starts a child process that serves gymsh until policy_stop() or gym's death. `session` need
 * not have a daemon. Logs its failures.
 */
int policy_start(struct policy_service *service, const struct settings *settings,
                 const struct session *session);
/*
 * Returns the path to give opencode as its shell, for the caller to free. In process and docker
 * mode it adds gymsh, the rules and the socket to the plan, all read-only.
 */
char *policy_plan(const struct policy_service *service, struct plan *plan);
/* Once it returns, all that gymsh has reported is in the log. Call it before the session goes. */
void policy_stop(struct policy_service *service);
