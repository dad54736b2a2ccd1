/*
 * Gives the sandbox copies of the user's config files, with placeholders for their secrets, and the
 * files that those name. opencode rewrites its config unasked, so the session saves no copy.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/config/jsonc.h"
#include "run/agent/config/secret_text.h"
#include "run/agent/config/shown_files.h"
#include "run/agent/opencode/opencode.h"

#include <glob.h>

#define MAIN_NAME "opencode.json"
#define REPLACEMENT_NAME "opencode.bwrap.json"
#define ENV_MARK "{env:"
#define FILE_MARK "{file:"

static const char *const CONFIG_NAMES[] = {"config.json", MAIN_NAME, "opencode.jsonc"};

/* One text of the config. */
struct config_source {
    struct user_setup *setup;
    const char *origin;
    const char *dir; /* where relative paths start; NULL if that is the project */
};

bool is_config_name(const char *name)
{
    return IS_ONE_OF(name, CONFIG_NAMES);
}

/* A key that is too short to be searched for is still known where it stands alone. */
static char *mask_key(const struct credential_vec *credentials, const char *text)
{
    const char *token = strrchr(text, ' ') ? strrchr(text, ' ') + 1 : text;
    const struct credential *credential = vec_scan_by(credentials, secret, token);

    return credential ? xasprintf("%.*s%s", (int)(token - text), text, credential->placeholder)
                      : credentials_mask(credentials, text);
}

/* Appends the argument of each `mark` in `text`. */
static void list_arguments(const char *text, const char *mark, struct strvec *arguments)
{
    while ((text = strstr(text, mark))) {
        text += strlen(mark);
        vec_push(arguments, xstrndup(text, strcspn(text, "}")));
    }
}

static void list_named_files(const struct config_source *source, const char *text,
                             struct strvec *paths)
{
    AUTO_OWNED struct strvec names = {0};
    struct stat st;

    list_arguments(text, FILE_MARK, &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *expanded = starts_with(name, "~/") ? user_expand(name) : xstrdup(name);
        AUTO_FREE char *path = source->dir ? path_from(source->dir, expanded) : xstrdup(expanded);
        if (*path == '/' && stat(path, &st) == 0 && S_ISREG(st.st_mode))
            vec_push(paths, TAKE_PTR(path));
    }
}

/*
 * Puts a value that may be a secret in place of the variable or file that it names, so that masking
 * sees it, and the sandbox needs neither.
 */
static void resolve_secret(const struct config_source *source, json_t *value, bool is_sent)
{
    struct sandbox_spec *spec = source->setup->masker.spec;
    const char *text = json_string_value(value);
    AUTO_FREE char *with_files = config_substitute(text, NULL, source->dir, false);
    AUTO_FREE char *filled = config_substitute(text, &spec->env, source->dir, false);
    AUTO_FREE char *masked = mask_key(&spec->credentials, filled);

    list_named_files(source, text, &source->setup->key_files);
    if (is_sent && !strstr(filled, PLACEHOLDER_MARK))
        json_string_set(value, masked);
    else
        json_string_set(value, with_files);
}

/* `outer` names the object or array around the value. This nests no deeper than jansson parses. */
// NOLINTNEXTLINE(misc-no-recursion)
static void resolve_secrets(const struct config_source *source, json_t *value, const char *name,
                            const char *outer)
{
    static const char *const holders[] = {"headers", "environment", "env", "command"};
    bool is_key = strcmp(name, "apiKey") == 0 || strcmp(name, "authToken") == 0;

    if (json_is_string(value) &&
        (is_secret_name(name) || IS_ONE_OF(outer, holders) || strcmp(name, "url") == 0))
        resolve_secret(source, value, is_key || strcmp(outer, "headers") == 0);
    JSON_EACH (item, value)
        resolve_secrets(source, item, "", name);
    JSON_EACH_KEY (member, value)
        resolve_secrets(source, json_object_get(value, member), member, name);
}

/* An entry is a pattern. A relative one is the project's, and so in the view. */
static void show_instructions(struct sandbox_spec *spec, const char *entry)
{
    AUTO_FREE char *pattern = user_expand(entry);
    glob_t found = {0};

    if (*pattern == '/' && glob(pattern, GLOB_BRACE | GLOB_MARK, NULL, &found) == 0) {
        for (char **path = found.gl_pathv; *path; path++) {
            if ((*path)[strlen(*path) - 1] != '/')
                spec_expose(spec, MOUNT_BIND_RO, *path);
        }
    }
    globfree(&found);
}

/* opencode does not start without the file of each {file:PATH}. Parsing drops those in comments. */
static void pass_references(const struct config_source *source, const char *masked)
{
    struct masker *masker = &source->setup->masker;
    AUTO_JSON json_t *config = jsonc_parse(masked, NULL);
    AUTO_FREE char *text = config ? json_dumps(config, JSON_COMPACT) : NULL;
    AUTO_OWNED struct strvec paths = {0};
    AUTO_OWNED struct strvec variables = {0};

    JSON_EACH (entry, json_object_get(config, "instructions"))
        show_instructions(masker->spec, json_string_value(entry) ?: "");
    list_named_files(source, text ?: "", &paths);
    VEC_EACH (const char *, path, &paths)
        spec_expose(masker->spec, MOUNT_BIND_RO, path);
    list_arguments(text ?: "", ENV_MARK, &variables);
    VEC_EACH (const char *, name, &variables) {
        AUTO_JSON json_t *reference = json_pack("{s[s]}", "env_vars", name);
        mask_config(masker, reference, source->origin);
    }
}

/* The keys of a provider that is turned off count nowhere, and nobody misses them. */
static void mask_disabled_providers(struct user_setup *setup, json_t *providers)
{
    JSON_EACH_KEY (id, providers) {
        if (!provider_is_enabled(setup, id))
            mask_unused_config(&setup->masker, json_object_get(providers, id));
    }
}

static char *masked_text(const struct config_source *source, const char *text)
{
    struct user_setup *setup = source->setup;
    AUTO_JSON json_t *original = jsonc_parse(text, NULL);
    /* opencode fills a text in before it parses that, so a reference may stand without quotes. */
    AUTO_FREE char *filled =
        original ? NULL : config_substitute(text, &setup->masker.spec->env, source->dir, true);
    AUTO_JSON json_t *config = original ? json_deep_copy(original) : jsonc_parse(filled, NULL);

    resolve_secrets(source, config, "", "");
    mask_disabled_providers(setup, json_object_get(config, "provider"));
    mask_disabled_providers(setup, json_object_get(config, "providers"));
    AUTO_FREE char *resolved =
        config && !json_equal(config, original) ? json_dumps(config, JSON_INDENT(2)) : NULL;
    char *masked = mask_text(&setup->masker, CONFIG_JSON, resolved ?: text, source->origin);
    if (!masked)
        return xstrdup("{}");
    pass_references(source, masked);
    return masked;
}

/* NULL if the file cannot be read. */
static char *masked_file(struct user_setup *setup, const char *path)
{
    AUTO_FREE char *dir = path_dirname(path);
    AUTO_BUF struct buf text = {0};
    int r = jsonc_read_text(path, &text);

    if (r < 0 && r != -ENOENT)
        log_warning("cannot read %s, so it is left out: %s", path, strerror(-r));
    if (r < 0)
        return r == -ENOENT ? NULL : xstrdup("{}");
    return masked_text(&(struct config_source){setup, path, dir}, text.data);
}

/* opencode merges all the files that it finds, so a replacement blanks the others. */
static void copy_configs(struct user_setup *setup, const char *dir, bool may_be_replaced)
{
    AUTO_FREE char *replacement_path = path_join(dir, REPLACEMENT_NAME);
    AUTO_FREE char *replacement = may_be_replaced ? masked_file(setup, replacement_path) : NULL;

    for (size_t i = 0; i < LENGTH(CONFIG_NAMES); i++) {
        AUTO_FREE char *path = path_join(dir, CONFIG_NAMES[i]);
        AUTO_FREE char *masked = replacement ? NULL : masked_file(setup, path);
        if (replacement && strcmp(CONFIG_NAMES[i], MAIN_NAME) == 0)
            cover_file(setup->masker.spec, path, *replacement ? replacement : "{}");
        else if (access(path, F_OK) == 0)
            cover_file(setup->masker.spec, path, masked ?: "{}");
    }
}

/* A path in the project is left to the view, and is not read here: it is not the user's own. */
static void add_own_path(const struct sandbox_spec *spec, const char *path, struct strvec *paths)
{
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;

    if (real && !path_is_within(real, spec->project) && !strvec_lists(paths, real))
        vec_push(paths, TAKE_PTR(real));
}

static void mask_variables(struct user_setup *setup)
{
    struct sandbox_spec *spec = setup->masker.spec;
    const char *content = env_find(&spec->env, CONTENT_VARIABLE);
    AUTO_JSON json_t *parsed = content ? jsonc_parse(content, NULL) : NULL;

    /* inject_config() refuses one that is malformed. */
    if (parsed) {
        AUTO_FREE char *text = xstrdup(content);
        AUTO_FREE char *masked =
            masked_text(&(struct config_source){setup, CONTENT_VARIABLE, NULL}, text);
        spec_set_env(spec, CONTENT_VARIABLE, masked);
    }
    if (env_find(&spec->env, AUTH_VARIABLE)) {
        AUTO_FREE char *logins = given_logins_file(setup, false);
        spec_set_env(spec, AUTH_VARIABLE, logins);
    }
}

/* The masking gives any key a use that stands beside a URL. */
static void keep_out_claude_subscription(struct credential_vec *credentials)
{
    VEC_EACH (struct credential *, credential, credentials) {
        if (is_claude_subscription(credential->secret))
            credential_clear_uses(credential);
    }
}

/* Each is empty, because the config has its placeholder in place of its name. */
static void cover_key_files(struct user_setup *setup)
{
    struct sandbox_spec *spec = setup->masker.spec;

    VEC_EACH (const char *, path, &setup->key_files) {
        AUTO_FREE char *real = realpath(path, NULL);
        if (real && spec_shows(spec, real))
            spec_mount(spec, MOUNT_DATA_RW, "", real);
    }
}

void add_masked_config(struct user_setup *setup)
{
    struct sandbox_spec *spec = setup->masker.spec;
    AUTO_FREE char *global = user_path(USER_CONFIG, "opencode");
    AUTO_FREE char *dot_dir = user_path(USER_HOME, ".opencode");
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_OWNED struct strvec files = {0};

    add_own_path(spec, global, &dirs);
    size_t replaceable = dirs.count;
    add_own_path(spec, dot_dir, &dirs);
    add_own_path(spec, env_get("OPENCODE_CONFIG_DIR"), &dirs);
    add_own_path(spec, spec->caps.own_root ? "/etc/opencode" : NULL, &dirs);
    add_own_path(spec, env_get("OPENCODE_CONFIG"), &files);

    VEC_EACH (const char *, dir, &dirs)
        copy_configs(setup, dir, dir_at < replaceable);
    VEC_EACH (const char *, path, &files) {
        AUTO_FREE char *masked = masked_file(setup, path);
        spec_mount(spec, MOUNT_DATA_RO, masked ?: "{}", path);
    }
    mask_variables(setup);
    VEC_EACH (const char *, dir, &dirs)
        mask_shown_files(&setup->masker, dir);
    for (size_t i = 0; i < LENGTH(SHARED_FILES); i++) {
        AUTO_FREE char *path = path_join(spec->home, SHARED_FILES[i]);
        mask_shown_files(&setup->masker, path);
    }
    cover_key_files(setup);
    keep_out_claude_subscription(&spec->credentials);
}
