#include "run/agent/opencode/opencode.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "run/agent/opencode/ignore_file.h"
#include "run/agent/opencode/injected_config.h"
#include "run/agent/opencode/providers.h"
#include "run/agent/opencode/state.h"
#include "run/agent/opencode/state_quota.h"
#include "run/agent/opencode/tool_permissions.h"
#include "run/backend/container/host_binary.h"

#include <poll.h>

enum {
    INPUT_PATIENCE_MS = 1000
};

/* opencode's own options. Those that name a file are user_config.c's. */
static const char *const FORWARDED[] = {
    "OPENCODE_CONFIG_CONTENT", "OPENCODE_PERMISSION",    "OPENCODE_DISABLE_*",
    "OPENCODE_ENABLE_*",       "OPENCODE_EXPERIMENTAL*",
};

static void plan_arguments(const struct opencode_run *run, struct plan *plan)
{
    vec_push(&plan->argv, xstrdup(run->program));
    if (!run->request->interactive)
        vec_push(&plan->argv, xstrdup(run->request->serves_editor ? "acp" : "run"));
    VEC_EACH (const char *, argument, run->arguments)
        vec_push(&plan->argv, xstrdup(argument));
    if (run->request->resumes)
        vec_push(&plan->argv, xstrdup("--continue"));
}

int opencode_plan(struct opencode_run *run, struct plan *plan)
{
    if (run->request->pure && switches_any_off(run->settings))
        return fail(-EPERM, "--pure would drop the plugin by which gym turns off bash, write or "
                            "read, as its settings ask (see `gym config`); leave it out");
    plan_arguments(run, plan);
    for (size_t i = 0; i < LENGTH(FORWARDED); i++)
        plan_forward_env(plan, FORWARDED[i]);
    if (plan->mode == MODE_NONE)
        return 0;
    int r = history_check(run->session);
    if (r == 0 && plan->read_only && run->session->lock_fd >= 0)
        r = ignore_files_provide(run->session, plan->start_dir);
    if (r == 0)
        r = opencode_plan_state(plan, run->session, run->keeper.loans);
    plan_show(plan, MOUNT_READ_ONLY, run->program);
    /* Few images have it, and opencode cannot download it there. */
    if (plan->mode == MODE_DOCKER)
        portable_lend(plan, "rg");
    return r;
}

static void plan_providers(const struct opencode_run *run, struct plan *plan)
{
    const struct provider_clues clues = {&plan->env, run->keeper.loans[LOGINS_OF_PROVIDERS].logins,
                                         run->request->model};
    AUTO_FREE char *variable = providers_missing_variable(&clues);

    if (variable)
        log_warning("opencode's only credential is the variable %s, which gym does not pass on "
                    "unasked; add --env %s",
                    variable, variable);
    if (plan->host_network)
        return;
    if (run->settings->network == NETWORK_CLOSED)
        log_warning("with --no-network opencode cannot reach its model; without it, it reaches "
                    "the model and nothing else");
    else
        providers_allow(&plan->net, &clues);
}

static void warn_of_silent_input(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};

    if (!isatty(STDIN_FILENO) && poll(&input, 1, INPUT_PATIENCE_MS) == 0)
        log_warning("opencode adds standard input to the prompt, and waits for it to end; if "
                    "nothing is coming, run this with </dev/null");
}

int opencode_begin(struct opencode_run *run, struct plan *plan)
{
    int r = policy_start(&run->shell, run->settings, run->session);

    if (r < 0)
        return r;
    if (plan->mode != MODE_NONE)
        plan_providers(run, plan);
    AUTO_FREE char *shell = policy_plan(&run->shell, plan);
    r = opencode_plan_config(plan, run->session, run->settings, shell);
    if (r < 0)
        return r;
    if (!run->request->serves_editor)
        warn_of_silent_input();
    return plan->mode == MODE_NONE ? 0 : keeper_start(&run->keeper, run->session);
}

void opencode_end(struct opencode_run *run)
{
    keeper_stop(&run->keeper);
    policy_stop(&run->shell);
}
