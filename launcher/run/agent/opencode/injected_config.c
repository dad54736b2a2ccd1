#include "run/agent/opencode/injected_config.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/agent/opencode/jsonc.h"
#include "run/agent/opencode/system_prompt.h"
#include "run/agent/opencode/tool_permissions.h"
#include "run/backend/directory/fake_root.h"

#include <inttypes.h>
#include <string.h>

#define CONTENT_VARIABLE "OPENCODE_CONFIG_CONTENT"
#define NPM_OFFLINE_VARIABLE "npm_config_offline"
#define TEXTS_DIR "/run/gym-opencode"

enum {
    /* opencode has no way to say "none", and a timer of more than 2^31 ms fires at once. */
    LONGEST_TIMEOUT_MS = 2000 * 1000 * 1000
};

/* A project's plugins run before gym's, and can have set another shell. */
static const char SHELL_PLUGIN[] =
    "const { shell } = JSON.parse(process.env." CONTENT_VARIABLE ")\n"
    "export const GymShell = async () => ({\n"
    "  config: async (config) => { config.shell = shell },\n"
    "})\n";

/* Returns where opencode finds the text, for the caller to free. */
static char *plan_text(struct plan *plan, const struct session *session, const char *name,
                       const char *text)
{
    AUTO_FREE char *path = path_join(TEXTS_DIR, name);

    plan_mount(plan, MOUNT_TEXT, text, path);
    return layout_path(plan, session, path);
}

static void append(json_t *config, const char *list, const char *item)
{
    if (!json_is_array(json_object_get(config, list)))
        json_object_set_new(config, list, json_array());
    json_array_append_new(json_object_get(config, list), json_string(item));
}

static void add_briefing(json_t *config, struct plan *plan, const struct session *session,
                         const struct settings *settings)
{
    AUTO_FREE char *text = briefing_text(plan, session, settings);
    AUTO_FREE char *path = plan_text(plan, session, "sandbox.md", text);

    append(config, "instructions", path);
}

static void add_switches(json_t *config, struct plan *plan, const struct session *session,
                         const struct settings *settings)
{
    AUTO_FREE char *source = switches_plugin(settings);
    AUTO_FREE char *path = plan_text(plan, session, "switches.js", source);

    append(config, "plugin", path);
    plan_set_env(plan, "OPENCODE_PURE", "0");
}

static void plan_timeout(struct plan *plan, uint64_t ms)
{
    AUTO_FREE char *text =
        xasprintf("%" PRIu64, ms == 0 || ms > LONGEST_TIMEOUT_MS ? LONGEST_TIMEOUT_MS : ms);

    plan_set_env(plan, "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", text);
}

static bool reaches_npm(const struct settings *settings)
{
    VEC_EACH (const struct setting *, host, &settings->allow_hosts) {
        if (strcasecmp(host->value, "npm") == 0)
            return settings->network == NETWORK_LISTED;
    }
    return false;
}

/*
 * opencode installs a package into each of its config folders at every start, and retries for over
 * a minute. The agent's own npm must go on asking, so that the summary can name what was refused.
 */
static void plan_npm_offline(struct plan *plan, const struct session *session)
{
    if (env_find(&plan->env, NPM_OFFLINE_VARIABLE))
        return;
    plan_set_env(plan, NPM_OFFLINE_VARIABLE, "true");
    if (env_find(&plan->env, "BASH_ENV"))
        return;
    AUTO_FREE char *script =
        plan_text(plan, session, "bash-env", "unset BASH_ENV " NPM_OFFLINE_VARIABLE "\n");
    plan_set_env(plan, "BASH_ENV", script);
}

static void plan_downloads(struct plan *plan, const struct session *session,
                           const struct settings *settings)
{
    if (plan->mode != MODE_NONE)
        plan_set_env(plan, "OPENCODE_DISABLE_AUTOUPDATE", "1");
    if (plan->host_network)
        return;
    plan_set_env(plan, "OPENCODE_DISABLE_MODELS_FETCH", "1");
    plan_set_env(plan, "OPENCODE_DISABLE_LSP_DOWNLOAD", "1");
    if (!reaches_npm(settings))
        plan_npm_offline(plan, session);
}

/* With any plugin, opencode's start waits for its npm install, so this one is not always added. */
static void add_shell_plugin(json_t *config, struct plan *plan, const struct session *session)
{
    AUTO_FREE char *path = plan_text(plan, session, "shell.js", SHELL_PLUGIN);

    append(config, "plugin", path);
}

static int read_users_content(const struct plan *plan, json_t **config)
{
    const char *text = env_find(&plan->env, CONTENT_VARIABLE);
    json_error_t error;

    *config = jsonc_parse(text ? text : "", &error);
    if (!*config)
        return fail(-EINVAL, CONTENT_VARIABLE " is not JSON, in line %d; mend or unset it",
                    error.line);
    if (!json_is_object(*config))
        return fail(-EINVAL, CONTENT_VARIABLE " is not a JSON object; mend or unset it");
    return 0;
}

int opencode_plan_config(struct plan *plan, const struct session *session,
                         const struct settings *settings, const char *shell)
{
    AUTO_JSON json_t *config = NULL;
    int r = read_users_content(plan, &config);

    if (r < 0)
        return r;
    if (json_object_set_new(config, "shell", json_string(shell)) < 0)
        return fail(-EILSEQ, "opencode cannot be given %s as its shell: that is not UTF-8", shell);
    add_briefing(config, plan, session, settings);
    if (switches_any_off(settings))
        add_switches(config, plan, session, settings);
    if (!plan->host_network && !reaches_npm(settings))
        add_shell_plugin(config, plan, session);
    AUTO_FREE char *text = allocated(json_dumps(config, JSON_COMPACT));
    plan_set_env(plan, CONTENT_VARIABLE, text);
    plan_timeout(plan, settings->bash_timeout_ms);
    plan_downloads(plan, session, settings);
    return 0;
}
