#include "run/agent/opencode/opencode.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "run/agent/opencode/ignore_file.h"
#include "run/agent/opencode/injected_config.h"
#include "run/agent/opencode/providers.h"
#include "run/agent/opencode/state.h"
#include "run/agent/opencode/state_quota.h"
#include "run/agent/opencode/tool_permissions.h"

#include <poll.h>

enum {
    INPUT_TIMEOUT_MS = 1000
};

/* opencode's own options. Those that name a file are user_config.c's. */
static const char *const FORWARDED[] = {
    "OPENCODE_CONFIG_CONTENT", "OPENCODE_PERMISSION",    "OPENCODE_DISABLE_*",
    "OPENCODE_ENABLE_*",       "OPENCODE_EXPERIMENTAL*",
};

static void spec_arguments(const struct opencode_run *run, struct sandbox_spec *spec)
{
    vec_push(&spec->argv, xstrdup(run->program));
    if (!run->request->interactive)
        vec_push(&spec->argv, xstrdup(run->request->serves_editor ? "acp" : "run"));
    VEC_EACH (const char *, argument, run->arguments)
        vec_push(&spec->argv, xstrdup(argument));
    if (run->request->resumes)
        vec_push(&spec->argv, xstrdup("--continue"));
}

int opencode_spec(struct opencode_run *run, struct sandbox_spec *spec)
{
    if (run->request->pure && tool_permissions_needed(run->settings))
        return fail(-EPERM, "--pure would drop the plugin by which gym turns off bash, write or "
                            "read, as its settings ask (see `gym config`); leave it out");
    spec_arguments(run, spec);
    for (size_t i = 0; i < LENGTH(FORWARDED); i++)
        spec_forward_env(spec, FORWARDED[i]);
    if (!spec->caps.has_view)
        return 0;
    int r = state_quota_check(run->session);
    if (r == 0 && spec->read_only && run->session->lock_fd >= 0)
        r = ignore_files_provide(run->session, spec->start_dir);
    if (r == 0)
        r = opencode_spec_state(spec, run->session, run->agent_monitor.login_copies);
    spec_expose(spec, MOUNT_BIND_RO, run->program);
    /* Few images have it, and opencode cannot download it there. */
    sandbox_add_host_tool(run->sandbox, "rg");
    return r;
}

static void spec_providers(const struct opencode_run *run, struct sandbox_spec *spec)
{
    const struct provider_inputs inputs = {
        &spec->env, run->agent_monitor.login_copies[LOGINS_OF_PROVIDERS].logins,
        run->request->model};
    AUTO_FREE char *variable = providers_missing_variable(&inputs);

    if (variable)
        log_warning("opencode's only credential is the variable %s, which gym does not pass on "
                    "unasked; add --env %s",
                    variable, variable);
    if (spec->host_network)
        return;
    if (run->settings->network == NETWORK_CLOSED)
        log_warning("with --no-network opencode cannot reach its model; without it, it reaches "
                    "the model and nothing else");
    else
        providers_allow(&spec->net, &inputs);
}

static void warn_of_silent_input(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};

    if (!isatty(STDIN_FILENO) && poll(&input, 1, INPUT_TIMEOUT_MS) == 0)
        log_warning("opencode adds standard input to the prompt, and waits for it to end; if "
                    "nothing is coming, run this with </dev/null");
}

int opencode_begin(struct opencode_run *run, struct sandbox_spec *spec)
{
    int r = shell_service_start(&run->shell, run->settings, run->session);

    if (r < 0)
        return r;
    if (spec->caps.has_view)
        spec_providers(run, spec);
    AUTO_FREE char *shell = shell_service_add_to_sandbox(&run->shell, run->sandbox);
    r = opencode_spec_config(run->sandbox, run->settings, shell);
    if (r < 0)
        return r;
    if (!run->request->serves_editor)
        warn_of_silent_input();
    return !spec->caps.has_view ? 0 : agent_monitor_start(&run->agent_monitor, run->session);
}

void opencode_end(struct opencode_run *run)
{
    agent_monitor_stop(&run->agent_monitor);
    shell_service_stop(&run->shell);
}
