/* The part of opencode's configuration that is the user's own, as opencode would read it. */
#include "run/agent/opencode/providers.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/config/jsonc.h"

#include <ctype.h>

#define ENV_MARK "{env:"
#define FILE_MARK "{file:"

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_at(object, key);

    return text && *text ? text : NULL;
}

const char *variable_value(const struct strvec *env, const char *name)
{
    const char *value = env_find(env, name) ?: getenv(name);

    return value && *value ? value : NULL;
}

/* What stands between `mark` and "}", if `text` starts with them. */
static char *argument_of(const char *text, const char *mark)
{
    if (!starts_with(text, mark))
        return NULL;
    text += strlen(mark);
    size_t length = strcspn(text, "{}\n");
    return text[length] == '}' ? xstrndup(text, length) : NULL;
}

/* Returns false if there is no such file. */
static bool add_file(struct buf *out, const char *dir, const char *name, bool is_json)
{
    AUTO_FREE char *expanded = starts_with(name, "~/") ? user_expand(name) : xstrdup(name);
    AUTO_BUF struct buf text = {0};

    if (*expanded != '/' && !dir)
        return false;
    AUTO_FREE char *path = path_from(dir, expanded);
    if (jsonc_read_text(path, &text) < 0)
        return false;
    while (text.length > 0 && isspace((unsigned char)text.data[text.length - 1]))
        text.data[--text.length] = '\0';
    for (const char *at = text.data + strspn(text.data, " \t\r\n"); *at; at++) {
        if (is_json && ((unsigned char)*at < ' ' || strchr("\"\\", *at)))
            buf_printf(out, "\\u%04x", *at);
        else
            buf_add_char(out, *at);
    }
    return true;
}

char *config_substitute(const char *text, const struct strvec *env, const char *dir, bool is_json)
{
    struct buf out = {0};

    while (*text) {
        AUTO_FREE char *variable = env ? argument_of(text, ENV_MARK) : NULL;
        AUTO_FREE char *file = argument_of(text, FILE_MARK);
        if (variable)
            buf_add_string(&out, variable_value(env, variable) ?: "");
        if (variable || (file && add_file(&out, dir, file, is_json)))
            text = strchr(text, '}') + 1;
        else
            buf_add_char(&out, *text++);
    }
    return buf_take(&out);
}

/* Merges the object at `from` into the one at `to`. */
static void merge_member(json_t *object, const char *from, const char *to)
{
    json_t *more = json_object_get(object, from);

    if (!json_is_object(more))
        return;
    if (!json_is_object(json_object_get(object, to)))
        json_object_set_new(object, to, json_object());
    json_object_update_recursive(json_object_get(object, to), more);
    json_object_del(object, from);
}

static void to_old_form(json_t *config)
{
    json_t *mcp = json_object_get(config, "mcp");
    AUTO_JSON json_t *servers = json_incref(json_object_get(mcp, "servers"));

    merge_member(config, "providers", "provider");
    merge_member(config, "agents", "agent");
    json_t *providers = json_object_get(config, "provider");
    JSON_EACH_KEY (id, providers) {
        json_t *models = json_object_get(json_object_get(providers, id), "models");
        merge_member(json_object_get(providers, id), "settings", "options");
        JSON_EACH_KEY (name, models)
            merge_member(json_object_get(models, name), "settings", "options");
    }
    if (json_is_object(servers) && !text_at(servers, "type")) {
        json_object_del(mcp, "servers");
        json_object_update(mcp, servers);
    }
}

struct config_loader {
    const struct strvec *env;
    json_t *config;
};

/* A text that is malformed gets its warning when it is masked. */
static void merge_text(struct config_loader *loader, const char *text, const char *dir)
{
    AUTO_FREE char *filled = config_substitute(text, loader->env, dir, true);
    AUTO_JSON json_t *more = jsonc_parse(filled, NULL);

    to_old_form(more);
    json_object_update_recursive(loader->config, more);
}

/* Returns whether the file exists. */
static bool merge_file(struct config_loader *loader, const char *dir, const char *name)
{
    AUTO_FREE char *path = dir ? path_join(dir, name) : xstrdup(name);
    AUTO_FREE char *parent = path_dirname(path);
    AUTO_BUF struct buf text = {0};
    int r = jsonc_read_text(path, &text);

    if (r == 0)
        merge_text(loader, text.data, *parent ? parent : ".");
    return r != -ENOENT && r != -ENOTDIR;
}

static void merge_dir(struct config_loader *loader, const char *dir)
{
    if (dir) {
        merge_file(loader, dir, "opencode.json");
        merge_file(loader, dir, "opencode.jsonc");
    }
}

json_t *user_config_load(const struct strvec *env)
{
    struct config_loader loader = {env, allocated(json_object())};
    const char *file = variable_value(env, "OPENCODE_CONFIG");
    const char *content = variable_value(env, "OPENCODE_CONFIG_CONTENT");
    AUTO_FREE char *global = user_path(USER_CONFIG, "opencode");
    AUTO_FREE char *dot_dir = user_path(USER_HOME, ".opencode");

    if (global && !merge_file(&loader, global, "opencode.bwrap.json")) {
        merge_file(&loader, global, "config.json");
        merge_dir(&loader, global);
    }
    if (file)
        merge_file(&loader, NULL, file);
    merge_dir(&loader, dot_dir);
    merge_dir(&loader, variable_value(env, "OPENCODE_CONFIG_DIR"));
    /* A relative {file:} in this text would be the project's. */
    if (content)
        merge_text(&loader, content, NULL);
    merge_dir(&loader, "/etc/opencode");
    return loader.config;
}
