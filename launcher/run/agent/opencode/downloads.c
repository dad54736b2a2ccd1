/* Keeps opencode from waiting for downloads that cannot come, and says what needs one. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/opencode/opencode.h"

#include <glob.h>

static bool reaches(const struct settings *settings, const char *preset)
{
    VEC_EACH (const struct setting *, host, &settings->allow_hosts) {
        if (strcasecmp(host->value, preset) == 0)
            return settings->network == NETWORK_LISTED;
    }
    return false;
}

/*
 * opencode installs a package into each of its config directories at every start, and retries for
 * over a minute. The agent's own npm must go on asking, so that the summary can name what was
 * refused.
 */
static void set_for_opencode_alone(struct sandbox *sandbox, const char *name, const char *value)
{
    struct sandbox_spec *spec = &sandbox->spec;

    if (env_find(&spec->env, name))
        return;
    spec_set_env(spec, name, value);
    if (env_find(&spec->env, "BASH_ENV"))
        return;
    AUTO_FREE char *text = xasprintf("unset BASH_ENV %s\n", name);
    AUTO_FREE char *script = add_text_file(sandbox, "bash-env", text);
    spec_set_env(spec, "BASH_ENV", script);
}

/* npx runs a package from its cache without asking the registry. */
static bool npx_has_package(const json_t *command)
{
    const char *package = "-";
    glob_t found = {0};

    for (size_t i = 1; *package == '-'; i++)
        package = json_string_value(json_array_get(command, i)) ?: "";
    AUTO_FREE char *cache = user_path(USER_HOME, ".npm/_npx");
    int length = *package ? 1 + (int)strcspn(package + 1, "@") : 0;
    AUTO_FREE char *pattern = xasprintf("%s/*/node_modules/%.*s", cache ?: "", length, package);
    bool has_package = glob(pattern, 0, NULL, &found) == 0;
    globfree(&found);
    return has_package;
}

/* The preset of the registry that the command downloads its program from, or NULL. */
static const char *registry_of(const json_t *command)
{
    static const char *const of_npm[] = {"npx", "bunx", "pnpx"};
    static const char *const of_pypi[] = {"uvx", "pipx"};
    const char *program = path_basename(json_string_value(json_array_get(command, 0)) ?: "");
    const char *action = json_string_value(json_array_get(command, 1)) ?: "";

    if (strcmp(program, "npx") == 0 && npx_has_package(command))
        return NULL;
    if (IS_ONE_OF(program, of_npm) || strcmp(action, "dlx") == 0)
        return "npm";
    return IS_ONE_OF(program, of_pypi) ? "pypi" : NULL;
}

/* Such a server fails without asking any host, so the summary could name none. */
static void warn_of_mcp_downloads(const struct settings *settings, json_t *servers)
{
    JSON_EACH_KEY (name, servers) {
        const json_t *server = json_object_get(servers, name);
        const char *registry = registry_of(json_object_get(server, "command"));
        if (registry && mcp_server_is_enabled(server) && !reaches(settings, registry))
            log_warning("the MCP server %s downloads its program as it starts; if it fails, add "
                        "--allow-host %s",
                        name, registry);
    }
}

void turn_downloads_off(struct agent_run *run, const struct user_setup *setup)
{
    struct sandbox_spec *spec = &run->sandbox->spec;

    if (spec->caps.has_view)
        spec_set_env(spec, "OPENCODE_DISABLE_AUTOUPDATE", "1");
    /* With a plugin, as gym's is, opencode's start waits for that install. */
    if (spec->host_network || reaches(run->settings, "npm"))
        set_for_opencode_alone(run->sandbox, "npm_config_fetch_retries", "0");
    else
        set_for_opencode_alone(run->sandbox, "npm_config_offline", "true");
    if (spec->host_network)
        return;
    spec_set_env(spec, "OPENCODE_DISABLE_MODELS_FETCH", "1");
    spec_set_env(spec, "OPENCODE_DISABLE_LSP_DOWNLOAD", "1");
    warn_of_mcp_downloads(run->settings, json_object_get(setup->config, "mcp"));
}
