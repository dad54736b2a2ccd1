#include "run/agent/opencode/injected_config.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/agent/opencode/jsonc.h"
#include "run/agent/opencode/system_prompt.h"
#include "run/agent/opencode/tool_permissions.h"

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
static char *spec_text(struct sandbox *sandbox, const char *name, const char *text)
{
    AUTO_FREE char *path = path_join(TEXTS_DIR, name);

    spec_mount(&sandbox->spec, MOUNT_DATA_RO, text, path);
    return sandbox_path(sandbox, path);
}

static void append(json_t *config, const char *list, const char *item)
{
    if (!json_is_array(json_object_get(config, list)))
        json_object_set_new(config, list, json_array());
    json_array_append_new(json_object_get(config, list), json_string(item));
}

static void add_briefing(json_t *config, struct sandbox *sandbox, const struct settings *settings)
{
    AUTO_FREE char *text = system_prompt_text(&sandbox->spec, sandbox->session, settings);
    AUTO_FREE char *path = spec_text(sandbox, "sandbox.md", text);

    append(config, "instructions", path);
}

static void add_switches(json_t *config, struct sandbox *sandbox, const struct settings *settings)
{
    AUTO_FREE char *source = tool_permissions_plugin(settings);
    AUTO_FREE char *path = spec_text(sandbox, "switches.js", source);

    append(config, "plugin", path);
    spec_set_env(&sandbox->spec, "OPENCODE_PURE", "0");
}

static void spec_timeout(struct sandbox_spec *spec, uint64_t ms)
{
    AUTO_FREE char *text =
        xasprintf("%" PRIu64, ms == 0 || ms > LONGEST_TIMEOUT_MS ? LONGEST_TIMEOUT_MS : ms);

    spec_set_env(spec, "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", text);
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
static void spec_npm_offline(struct sandbox *sandbox)
{
    struct sandbox_spec *spec = &sandbox->spec;

    if (env_find(&spec->env, NPM_OFFLINE_VARIABLE))
        return;
    spec_set_env(spec, NPM_OFFLINE_VARIABLE, "true");
    if (env_find(&spec->env, "BASH_ENV"))
        return;
    AUTO_FREE char *script =
        spec_text(sandbox, "bash-env", "unset BASH_ENV " NPM_OFFLINE_VARIABLE "\n");
    spec_set_env(spec, "BASH_ENV", script);
}

static void spec_downloads(struct sandbox *sandbox, const struct settings *settings)
{
    struct sandbox_spec *spec = &sandbox->spec;

    if (spec->caps.has_view)
        spec_set_env(spec, "OPENCODE_DISABLE_AUTOUPDATE", "1");
    if (spec->host_network)
        return;
    spec_set_env(spec, "OPENCODE_DISABLE_MODELS_FETCH", "1");
    spec_set_env(spec, "OPENCODE_DISABLE_LSP_DOWNLOAD", "1");
    if (!reaches_npm(settings))
        spec_npm_offline(sandbox);
}

/* With any plugin, opencode's start waits for its npm install, so this one is not always added. */
static void add_shell_plugin(json_t *config, struct sandbox *sandbox)
{
    AUTO_FREE char *path = spec_text(sandbox, "shell.js", SHELL_PLUGIN);

    append(config, "plugin", path);
}

static int read_users_content(const struct sandbox_spec *spec, json_t **config)
{
    const char *text = env_find(&spec->env, CONTENT_VARIABLE);
    json_error_t error;

    *config = jsonc_parse(text ? text : "", &error);
    if (!*config)
        return fail(-EINVAL, CONTENT_VARIABLE " is not JSON, in line %d; mend or unset it",
                    error.line);
    if (!json_is_object(*config))
        return fail(-EINVAL, CONTENT_VARIABLE " is not a JSON object; mend or unset it");
    return 0;
}

int opencode_spec_config(struct sandbox *sandbox, const struct settings *settings,
                         const char *shell)
{
    struct sandbox_spec *spec = &sandbox->spec;
    AUTO_JSON json_t *config = NULL;
    int r = read_users_content(spec, &config);

    if (r < 0)
        return r;
    if (json_object_set_new(config, "shell", json_string(shell)) < 0)
        return fail(-EILSEQ, "opencode cannot be given %s as its shell: that is not UTF-8", shell);
    add_briefing(config, sandbox, settings);
    if (tool_permissions_needed(settings))
        add_switches(config, sandbox, settings);
    if (!spec->host_network && !reaches_npm(settings))
        add_shell_plugin(config, sandbox);
    AUTO_FREE char *text = allocated(json_dumps(config, JSON_COMPACT));
    spec_set_env(spec, CONTENT_VARIABLE, text);
    spec_timeout(spec, settings->bash_timeout_ms);
    spec_downloads(sandbox, settings);
    return 0;
}
