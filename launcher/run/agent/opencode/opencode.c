/* The agent's table for opencode, and opencode's command line. */
#include "run/agent/opencode/opencode.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/agent/opencode/providers.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <poll.h>
#include <string.h>

enum {
    INPUT_TIMEOUT_MS = 1000
};

static int prepare(struct agent_run *run)
{
    struct sandbox_spec *spec = &run->sandbox->spec;
    struct session *session = run->sandbox->session;

    if (request_has_option(run->request, "--pure") && turns_tools_off(run->settings))
        return fail(-EPERM, "--pure would drop the plugin by which gym turns off bash, write or "
                            "read, as its settings ask (see `gym config`); leave it out");
    vec_push(&spec->argv, xstrdup(run->program));
    if (run->request->interface != AGENT_TUI)
        vec_push(&spec->argv, xstrdup(run->request->interface == AGENT_ACP ? "acp" : "run"));
    strvec_push_copies(&spec->argv, run->request->arguments);
    if (run->request->resumes)
        vec_push(&spec->argv, xstrdup("--continue"));
    /* Without a view, opencode works on the user's own files, logins and history. */
    if (!spec->caps.has_view)
        return 0;
    int r = history_check_quota(session);
    if (r < 0)
        return r;
    r = spec->read_only && session->lock_fd >= 0 ? provide_ignore_files(session, spec->start_dir)
                                                 : 0;
    if (r < 0)
        return r;
    struct agent_monitor *monitor = xzalloc(sizeof *monitor);
    run->state = monitor;
    r = add_user_files(run->sandbox, monitor->login_copies);
    if (r < 0)
        return r;
    spec_expose(spec, MOUNT_BIND_RO, run->program);
    return 0;
}

static void allow_providers(const struct agent_run *run, const struct agent_monitor *monitor)
{
    struct sandbox_spec *spec = &run->sandbox->spec;
    const struct provider_inputs inputs = {
        &spec->env, monitor->login_copies[LOGINS_OF_PROVIDERS].logins, run->request->model};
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

static int start(struct agent_run *run, const char *shell)
{
    struct agent_monitor *monitor = run->state;

    if (monitor)
        allow_providers(run, monitor);
    int r = inject_config(run, shell);
    if (r < 0)
        return r;
    if (run->request->interface != AGENT_ACP)
        warn_of_silent_input();
    return monitor ? agent_monitor_start(monitor, run->sandbox->session) : 0;
}

static void stop(struct agent_run *run)
{
    agent_monitor_stop(run->state);
    free(run->state);
}

/* opencode runs unconfined here, so it must not load the config and plugins of a project. */
static int exec_auth(const char *program, char **words)
{
    AUTO_OWNED struct strvec argv = {0};
    AUTO_FREE char *store = NULL;

    if (login_store_dir(&store) < 0)
        return STATUS_FAILED;
    argv_add(&argv, WORDS(program, "auth"));
    argv_add(&argv, (const char *const *)words);
    unsetenv("OPENCODE_AUTH_CONTENT");
    unsetenv("OPENCODE_DB");
    if (chdir(store) == 0 && setenv("PWD", store, 1) == 0 &&
        setenv("XDG_DATA_HOME", store, 1) == 0 &&
        setenv("OPENCODE_DISABLE_PROJECT_CONFIG", "1", 1) == 0)
        execv(program, argv.items);
    return fail_status(STATUS_NOT_EXECUTABLE, negative_errno(), "cannot run %s", program);
}

const struct agent_driver OPENCODE_DRIVER = {
    .name = "opencode",
    .prepare = prepare,
    .start = start,
    .stop = stop,
    .has_conversation = history_has_conversation,
    .last_used = history_last_used,
    .check_quota = history_check_quota,
    .exec_auth = exec_auth,
};
