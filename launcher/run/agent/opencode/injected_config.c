/*
 * What gym adds to opencode's config. It goes into OPENCODE_CONFIG_CONTENT, which opencode merges
 * after the user's files and the project's, and whose lists of instructions and plugins add up.
 * What no config can do is left to a plugin: conf/agents/opencode-1.js or opencode-2.js.
 */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/agent/config/jsonc.h"
#include "run/agent/opencode/opencode.h"
#include "run/agent/opencode/plugin_texts.h"
#include "run/gymsh/preview_tool.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define TEXTS_DIR "/run/gym-opencode"
#define FILE_VARIABLE "OPENCODE_CONFIG"

enum {
    /* opencode has no way to say "none", and a timer of more than 2^31 ms fires at once. */
    MAX_TIMEOUT_MS = 2000 * 1000 * 1000
};

bool turns_tools_off(const struct settings *settings)
{
    return !settings->bash_enabled || !settings->write_enabled || !settings->read_enabled;
}

char *add_text_file(struct sandbox *sandbox, const char *name, const char *text)
{
    AUTO_FREE char *path = path_join(TEXTS_DIR, name);

    spec_mount(&sandbox->spec, MOUNT_DATA_RO, text, path);
    return sandbox_path(sandbox, path);
}

static void append(json_t *config, const char *list, const char *text)
{
    if (!json_is_array(json_object_get(config, list)))
        json_object_set_new(config, list, json_array());
    json_array_append_new(json_object_get(config, list), json_string(text));
}

static uint64_t command_timeout(const struct settings *settings)
{
    uint64_t ms = settings->bash_timeout_ms;

    return ms == 0 || ms > MAX_TIMEOUT_MS ? MAX_TIMEOUT_MS : ms;
}

/* The plugin's text, after the line that defines GYM. */
static char *plugin_text(const struct agent_run *run, const struct user_setup *setup,
                         const char *shell)
{
    const struct settings *settings = run->settings;
    AUTO_JSON json_t *values = allocated(json_pack(
        "{ss s[s* s* s*] sI sb sb}", "shell", shell, "off", settings->bash_enabled ? NULL : "bash",
        settings->write_enabled ? NULL : "write", settings->read_enabled ? NULL : "read", "timeout",
        (json_int_t)command_timeout(settings), "isBoundary", run->sandbox->spec.caps.own_root,
        "reportsPrompts", run->request->interface != AGENT_ACP));

    json_object_set_new(values, "isRemote", json_boolean(run->sandbox->spec.caps.is_remote));
    json_object_set_new(values, "previewTool", preview_tool_describe());
    if (setup->major >= 2 && setup->given_logins)
        json_object_set_new(values, "logins", given_logins_rows(setup));
    AUTO_FREE char *text = allocated(json_dumps(values, JSON_COMPACT));
    return xasprintf("const GYM = %s\n%s", text, setup->major >= 2 ? PLUGIN_2 : PLUGIN_1);
}

static void add_plugin_1(struct agent_run *run, json_t *config, const char *text)
{
    struct sandbox_spec *spec = &run->sandbox->spec;
    AUTO_FREE char *path = add_text_file(run->sandbox, "plugin.js", text);
    AUTO_FREE char *timeout = xasprintf("%" PRIu64, command_timeout(run->settings));

    append(config, "plugin", path);
    if (turns_tools_off(run->settings))
        spec_set_env(spec, "OPENCODE_PURE", "0");
    spec_set_env(spec, "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", timeout);
}

/* Of one file's policies, the last that matches counts. */
static bool policy_denies_plugin(const json_t *config, const char *path)
{
    bool denies = false;

    JSON_EACH (policy, json_object_get(config, "policies")) {
        if (strcmp(text_at(policy, "action") ?: "", "plugin.use") == 0 &&
            fnmatch(text_at(policy, "resource") ?: "", path, 0) == 0)
            denies = strcmp(text_at(policy, "effect") ?: "", "deny") == 0;
    }
    return denies;
}

/*
 * A policy can deny a plugin, and of two files the earlier wins. So gym's policy cannot stand in
 * CONTENT_VARIABLE, but needs FILE_VARIABLE, which comes before the project's config.
 */
static int add_plugin_2(struct agent_run *run, const struct user_setup *setup, json_t *config,
                        const char *text)
{
    struct sandbox_spec *spec = &run->sandbox->spec;
    AUTO_FREE char *file = add_text_file(run->sandbox, "plugin/index.js", text);
    AUTO_FREE char *dir = path_dirname(file);

    append(config, "plugins", dir);
    if (policy_denies_plugin(setup->config, dir))
        return fail(-EPERM,
                    "a policy in your opencode config denies the plugin that gym needs; add "
                    "one after it that allows plugin.use of *" TEXTS_DIR "/plugin");
    if (env_find(&spec->env, FILE_VARIABLE) && turns_tools_off(run->settings))
        return fail(-EPERM, "gym needs " FILE_VARIABLE " to turn off bash, write or read in "
                            "opencode 2, as its settings ask (see `gym config`); unset it");
    if (env_find(&spec->env, FILE_VARIABLE))
        return 0;
    AUTO_JSON json_t *policy = json_pack("{s[{ss ss ss}]}", "policies", "action", "plugin.use",
                                         "resource", dir, "effect", "allow");
    AUTO_FREE char *policy_text = allocated(json_dumps(policy, JSON_COMPACT));
    AUTO_FREE char *path = add_text_file(run->sandbox, "policy.json", policy_text);
    spec_set_env(spec, FILE_VARIABLE, path);
    return 0;
}

/* What the user has in CONTENT_VARIABLE stays. */
int inject_config(struct agent_run *run, const struct user_setup *setup, const char *shell)
{
    struct sandbox_spec *spec = &run->sandbox->spec;
    json_error_t error;
    AUTO_JSON json_t *config = jsonc_parse(env_find(&spec->env, CONTENT_VARIABLE) ?: "", &error);
    int r = 0;

    if (!config)
        return fail(-EINVAL, CONTENT_VARIABLE " is not JSON, in line %d; mend or unset it",
                    error.line);
    if (!json_is_object(config))
        return fail(-EINVAL, CONTENT_VARIABLE " is not a JSON object; mend or unset it");
    if (json_object_set_new(config, "shell", json_string(shell)) < 0)
        return fail(-EILSEQ, "opencode cannot be given %s as its shell: that is not UTF-8", shell);
    AUTO_FREE char *prompt = system_prompt_text(run);
    AUTO_FREE char *instructions = add_text_file(run->sandbox, "sandbox.md", prompt);
    AUTO_FREE char *plugin = plugin_text(run, setup, shell);
    append(config, "instructions", instructions);
    if (setup->major >= 2)
        r = add_plugin_2(run, setup, config, plugin);
    else
        add_plugin_1(run, config, plugin);
    AUTO_FREE char *text = allocated(json_dumps(config, JSON_COMPACT));
    spec_set_env(spec, CONTENT_VARIABLE, text);
    return r;
}
