/*
 * Command rules, as the commands that start a sandbox use them. gym-rules(7) has the rules.
 *
 * gymsh checks each command itself, inside the sandbox, so the host never parses a command line
 * that the sandbox wrote. It then tells a process on the host, which writes the log and has the
 * daemon take a checkpoint.
 */
#pragma once

#include "run/backend/backend.h"
#include "session/session.h"

/* Checks `gym run -- COMMAND`; -EPERM if a rule blocks it. Logs that. */
int rules_check_argv(const struct settings *settings, const struct strvec *argv);

/* What stands behind gymsh on the host. All zeros is a service that has not started. */
struct shell_service {
    char *program;      /* the host's gymsh */
    char *dir;          /* temporary: the socket, the rules and a link to gymsh */
    char *rules;        /* as gymsh reads them */
    pid_t audit_server; /* the process that takes its reports */
};

/*
 * Starts a child process that serves gymsh until shell_service_stop() or gym's death. `session`
 * need not have a daemon. Needs job_block_signals(). Logs its failures.
 */
int shell_service_start(struct shell_service *service, const struct settings *settings,
                        const struct session *session);
/*
 * Returns the path to give the agent as its shell, for the caller to free. A sandbox with its own
 * root gets gymsh, the rules and the socket as read-only mounts.
 */
char *shell_service_add_to_sandbox(const struct shell_service *service, struct sandbox *sandbox);
/* Once it returns, all that gymsh has reported is in the log. Call it before the session goes. */
void shell_service_stop(struct shell_service *service);
