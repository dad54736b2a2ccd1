/*
 * What gym adds to opencode's config and its project directories. The config goes into
 * OPENCODE_CONFIG_CONTENT, which opencode merges after the user's files and the project's, and
 * whose lists of instructions and plugins add up.
 */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/view.h"
#include "run/agent/config/jsonc.h"
#include "run/agent/opencode/opencode.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#define CONTENT_VARIABLE "OPENCODE_CONFIG_CONTENT"
#define NPM_OFFLINE_VARIABLE "npm_config_offline"
#define IGNORE_FILE ".gitignore\n"
#define TEXTS_DIR "/run/gym-opencode"

enum {
    /* opencode has no way to say "none", and a timer of more than 2^31 ms fires at once. */
    MAX_TIMEOUT_MS = 2000 * 1000 * 1000
};

/* A project's plugins run before gym's, and can have set another shell. */
static const char SHELL_PLUGIN[] =
    "const { shell } = JSON.parse(process.env." CONTENT_VARIABLE ")\n"
    "export const GymShell = async () => ({\n"
    "  config: async (config) => { config.shell = shell },\n"
    "})\n";

/*
 * Turns off the tools in OFF, a map that goes before it, from each tool to its section of the
 * settings. In opencode's permissions the last rule that matches wins, and a project can define an
 * agent whose rules come last. So only a plugin, which sees the merged config and every call of a
 * tool, can be sure of the last word.
 */
static const char TOOLS_PLUGIN[] =
    "const denyLast = (holder) => {\n"
    "  const given = holder.permission ?? {}\n"
    "  const rules = typeof given === 'string' ? { '*': given } : { ...given }\n"
    "  for (const tool of OFF.keys()) {\n"
    "    delete rules[tool]\n"
    "    rules[tool] = 'deny'\n"
    "  }\n"
    "  holder.permission = rules\n"
    "}\n"
    "export const GymSwitches = async () => ({\n"
    "  config: async (config) => [config, ...Object.values(config.agent ?? "
    "{})].forEach(denyLast),\n"
    "  'tool.execute.before': async ({ tool }) => {\n"
    "    if (OFF.has(tool)) throw new Error(`gym's settings have turned ${OFF.get(tool)} off`)\n"
    "  },\n"
    "})\n";

bool turns_tools_off(const struct settings *settings)
{
    return !settings->bash_enabled || !settings->write_enabled || !settings->read_enabled;
}

static char *tools_plugin(const struct settings *settings)
{
    return xasprintf(
        "const OFF = new Map(Object.entries({%s%s%s}))\n%s",
        settings->bash_enabled ? "" : "bash: 'bash', ",
        settings->write_enabled ? "" : "edit: 'write', write: 'write', apply_patch: 'write', ",
        settings->read_enabled ? "" : "read: 'read', grep: 'read', glob: 'read', lsp: 'read', ",
        TOOLS_PLUGIN);
}

/* Returns where opencode finds the text, for the caller to free. */
static char *add_text(struct sandbox *sandbox, const char *name, const char *text)
{
    AUTO_FREE char *path = path_join(TEXTS_DIR, name);

    spec_mount(&sandbox->spec, MOUNT_DATA_RO, text, path);
    return sandbox_path(sandbox, path);
}

/* Adds a text file to the sandbox, and its path to one of the config's lists. */
static void append_text(json_t *config, const char *list, struct sandbox *sandbox, const char *name,
                        const char *text)
{
    AUTO_FREE char *path = add_text(sandbox, name, text);

    if (!json_is_array(json_object_get(config, list)))
        json_object_set_new(config, list, json_array());
    json_array_append_new(json_object_get(config, list), json_string(path));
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
 * opencode installs a package into each of its config directories at every start, and retries for
 * over a minute. The agent's own npm must go on asking, so that the summary can name what was
 * refused.
 */
static void make_npm_offline(struct sandbox *sandbox)
{
    struct sandbox_spec *spec = &sandbox->spec;

    if (env_find(&spec->env, NPM_OFFLINE_VARIABLE))
        return;
    spec_set_env(spec, NPM_OFFLINE_VARIABLE, "true");
    if (env_find(&spec->env, "BASH_ENV"))
        return;
    AUTO_FREE char *script =
        add_text(sandbox, "bash-env", "unset BASH_ENV " NPM_OFFLINE_VARIABLE "\n");
    spec_set_env(spec, "BASH_ENV", script);
}

static void turn_downloads_off(struct sandbox *sandbox, const struct settings *settings)
{
    struct sandbox_spec *spec = &sandbox->spec;

    if (spec->caps.has_view)
        spec_set_env(spec, "OPENCODE_DISABLE_AUTOUPDATE", "1");
    if (spec->host_network)
        return;
    spec_set_env(spec, "OPENCODE_DISABLE_MODELS_FETCH", "1");
    spec_set_env(spec, "OPENCODE_DISABLE_LSP_DOWNLOAD", "1");
    if (!reaches_npm(settings))
        make_npm_offline(sandbox);
}

/* What the user has in CONTENT_VARIABLE stays. */
int inject_config(struct agent_run *run, const char *shell)
{
    const struct settings *settings = run->settings;
    struct sandbox *sandbox = run->sandbox;
    struct sandbox_spec *spec = &sandbox->spec;
    json_error_t error;
    AUTO_JSON json_t *config = jsonc_parse(env_find(&spec->env, CONTENT_VARIABLE) ?: "", &error);

    if (!config)
        return fail(-EINVAL, CONTENT_VARIABLE " is not JSON, in line %d; mend or unset it",
                    error.line);
    if (!json_is_object(config))
        return fail(-EINVAL, CONTENT_VARIABLE " is not a JSON object; mend or unset it");
    if (json_object_set_new(config, "shell", json_string(shell)) < 0)
        return fail(-EILSEQ, "opencode cannot be given %s as its shell: that is not UTF-8", shell);
    AUTO_FREE char *prompt = system_prompt_text(run);
    append_text(config, "instructions", sandbox, "sandbox.md", prompt);
    if (turns_tools_off(settings)) {
        AUTO_FREE char *plugin = tools_plugin(settings);
        append_text(config, "plugin", sandbox, "switches.js", plugin);
        spec_set_env(spec, "OPENCODE_PURE", "0");
    }
    /* With any plugin, opencode's start waits for its npm install, unless that is offline. */
    if (!spec->host_network && !reaches_npm(settings))
        append_text(config, "plugin", sandbox, "shell.js", SHELL_PLUGIN);
    AUTO_FREE char *text = allocated(json_dumps(config, JSON_COMPACT));
    spec_set_env(spec, CONTENT_VARIABLE, text);

    uint64_t ms = settings->bash_timeout_ms;
    AUTO_FREE char *timeout =
        xasprintf("%" PRIu64, ms == 0 || ms > MAX_TIMEOUT_MS ? MAX_TIMEOUT_MS : ms);
    spec_set_env(spec, "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", timeout);
    turn_downloads_off(sandbox, settings);
    return 0;
}

static int provide_in(struct overlay *overlay, const char *dir)
{
    const struct stat wanted = {
        .st_mode = S_IFREG | 0644, .st_uid = geteuid(), .st_gid = getegid()};
    AUTO_FREE char *path = path_join(dir, ".opencode");
    AUTO_REF struct node_ref parent = {.overlay = overlay};
    AUTO_REF struct node_ref file = {.overlay = overlay};
    struct stat st;

    if (view_walk(overlay, path, &parent.node, &st) < 0 || !S_ISDIR(st.st_mode))
        return 0;
    int r = view_create(overlay, parent.node, ".gitignore", &wanted, NULL, &file.node);
    if (r < 0)
        return r == -EEXIST ? 0 : r;
    int fd = view_file_fd(overlay, file.node);
    r = fd < 0 ? fd : pwrite_all(fd, IGNORE_FILE, strlen(IGNORE_FILE), 0);
    if (r < 0)
        return r;
    node_set_size(overlay, file.node, strlen(IGNORE_FILE));
    return 0;
}

/*
 * opencode writes a .gitignore into each .opencode directory from where it starts up to the
 * project, and exits if the view is read-only. A review passes over gym's copies as it does over
 * opencode's.
 */
int provide_ignore_files(struct session *session, const char *start_dir)
{
    AUTO_FREE char *dir = xstrdup(path_relative(start_dir, session->project));
    AUTO_OVERLAY struct overlay *overlay = NULL;

    assert(session->lock_fd >= 0);
    int r = overlay_open(session, OVERLAY_WRITE, &overlay);
    if (r < 0)
        return r;
    while ((r = provide_in(overlay, dir)) == 0 && *dir) {
        AUTO_FREE char *below = dir;
        dir = path_dirname(below);
    }
    return r < 0 ? fail_errno(r, "cannot write opencode's .gitignore into the session") : 0;
}
