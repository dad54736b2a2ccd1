/* opencode as a sandbox's command: opencode_spec(), the user's variables, then opencode_begin(). */
#pragma once

#include "run/agent/opencode/agent_monitor.h"
#include "run/agent/opencode/opencode_args.h"
#include "run/backend/backend.h"
#include "run/gymsh/shell_service.h"
#include "run/spec/spec.h"

struct opencode_run {
    const char *program;
    const struct strvec *arguments;
    const struct opencode_args *request;
    const struct settings *settings;
    struct session *session;
    struct sandbox *sandbox;

    struct agent_monitor agent_monitor;
    struct shell_service shell;
};

#define AUTO_OPENCODE_RUN AUTO(opencode_end)

/* Specs the program, with the user's config and logins. Logs its failures. */
int opencode_spec(struct opencode_run *run, struct sandbox_spec *spec);
/*
 * Adds what depends on the spec's variables and must win over them: the providers' hosts and gym's
 * config. Then starts what serves opencode from the host. Logs its failures.
 */
int opencode_begin(struct opencode_run *run, struct sandbox_spec *spec);
/* Stops that, once the sandbox is gone. May be called again. */
void opencode_end(struct opencode_run *run);
