/* The agent's table for opencode, and opencode's command line. */
#include "run/agent/opencode/opencode.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/agent/version.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <poll.h>
#include <string.h>

enum {
    INPUT_TIMEOUT_MS = 1000
};

struct opencode_state {
    int major;
    pid_t monitor; /* 0 unless it runs */
};

/* A program that does not tell its version is taken for opencode 1. */
static int find_major(const struct agent_run *run, int *major)
{
    AUTO_FREE char *version = program_version(run->program, run->sandbox->spec.project);

    *major = version_major(version);
    /* gymsh and the view keep the other two switches, whatever the version. */
    if (*major != 1 && *major != 2 && !run->settings->read_enabled)
        return fail(-ENOTSUP,
                    "gym can turn off read, as its settings ask, only in opencode 1 and 2, and the "
                    "version of %s is %s; install one of those",
                    run->program, version ?: "unknown");
    return 0;
}

/* Without --standalone, opencode 2 leaves its work to a server that all of the user's runs share.
 */
static void add_command(struct agent_run *run, int major)
{
    struct strvec *argv = &run->sandbox->spec.argv;

    vec_push(argv, xstrdup(run->program));
    if (run->request->interface != AGENT_TUI)
        vec_push(argv, xstrdup(run->request->interface == AGENT_ACP ? "acp" : "run"));
    /* `opencode acp` always has a server of its own, and refuses the option. */
    if (major >= 2 && run->request->interface != AGENT_ACP)
        vec_push(argv, xstrdup("--standalone"));
    VEC_EACH (const char *, argument, run->request->arguments)
        vec_push(argv, agent_prompt_word(argument));
    if (run->request->resumes)
        vec_push(argv, xstrdup("--continue"));
}

static int check_arguments(const struct agent_run *run)
{
    const struct strvec *arguments = run->request->arguments;

    if (request_has_option(run->request, "--pure") && turns_tools_off(run->settings))
        return fail(-EPERM, "--pure would drop the plugin by which gym turns off bash, write or "
                            "read, as its settings ask (see `gym config`); leave it out");
    VEC_EACH (const char *, argument, arguments) {
        if (starts_with(argument, "--standalone="))
            return fail(-EPERM, "gym sets --standalone itself, so that opencode's tools run on no "
                                "server outside the sandbox; leave it out");
    }
    return 0;
}

static int prepare(struct agent_run *run)
{
    struct sandbox_spec *spec = &run->sandbox->spec;
    struct session *session = run->sandbox->session;
    int major = 0;
    int r = check_arguments(run) ?: find_major(run, &major);

    if (r < 0)
        return r;
    run->state = NEW(struct opencode_state, .major = major);
    add_command(run, major);
    /* Without a view, opencode works on the user's own files, logins and history. */
    if (!spec->caps.has_view)
        return 0;
    r = history_check_quota(session);
    if (r == 0 && major < 2 && spec->read_only && session->lock_fd >= 0)
        r = provide_ignore_files(session, spec->start_dir);
    if (r < 0)
        return r;
    spec_expose(spec, MOUNT_BIND_RO, run->program);
    /* Each channel of releases would otherwise have a database of its own name. */
    if (major >= 2)
        spec_set_env(spec, "OPENCODE_DB", "opencode.db");
    return add_user_files(run->sandbox);
}

static void add_credentials(const struct agent_run *run, struct user_setup *setup)
{
    if (run->sandbox->spec.net.closed)
        log_warning("with --no-network opencode cannot reach its model; without it, it reaches "
                    "the model and nothing else");
    providers_add(setup, run->request->model);
    add_masked_config(setup);
    add_login_files(setup);
    masker_report(&setup->masker);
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
    struct opencode_state *state = run->state;
    struct sandbox_spec *spec = &run->sandbox->spec;
    AUTO_USER_SETUP struct user_setup setup = {{spec, .settings = run->settings},
                                               .major = state->major};

    setup.config = user_config_load(&spec->env);
    if (spec->caps.has_view)
        add_credentials(run, &setup);
    int r = inject_config(run, &setup, shell);
    if (r < 0)
        return r;
    turn_downloads_off(run, &setup);
    if (run->request->interface != AGENT_ACP)
        warn_of_silent_input();
    state->monitor = spec->caps.has_view ? agent_monitor_start(run->sandbox->session) : 0;
    return state->monitor < 0 ? state->monitor : 0;
}

static void stop(struct agent_run *run)
{
    struct opencode_state *state = run->state;

    if (state->monitor > 0)
        agent_monitor_stop(state->monitor);
    free(state);
}

static void describe_logins(const struct agent *agent, UNUSED const struct settings *settings,
                            struct strvec *places)
{
    AUTO_FREE char *program = NULL;
    AUTO_FREE char *project = NULL;

    project_find(".", false, &project);
    AUTO_FREE char *version =
        agent_find(agent, &program) == 0 ? program_version_uncached(program, project) : NULL;
    providers_describe(version_major(version), places);
}

/* opencode runs unconfined here, so it must not load the config and plugins of a project. */
static int exec_auth(const char *program, char **words)
{
    AUTO_OWNED struct strvec argv = {0};
    AUTO_FREE char *store = NULL;
    AUTO_FREE char *version = program_version(program, NULL);

    if (login_store_dir(&store) < 0)
        return STATUS_FAILED;
    argv_add(&argv, WORDS(program, "auth"));
    argv_add(&argv, (const char *const *)words);
    /* opencode 2's shared server would store the login as opencode's own. */
    if (version_major(version) >= 2)
        argv_add(&argv, WORDS("--standalone"));
    unsetenv(AUTH_VARIABLE);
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
    .title = history_title,
    .check_quota = history_check_quota,
    .describe_logins = describe_logins,
    .exec_auth = exec_auth,
};
