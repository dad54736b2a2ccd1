/* The part of opencode's configuration that is the user's own, as opencode will read it inside. */
#include "run/agent/opencode/providers.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/config/jsonc.h"

#include <string.h>

#define ENV_MARK "{env:"
#define FILE_MARK "{file:"

struct config_loader {
    const struct strvec *env;
    bool warn;
    json_t *config;
};

const char *env_value(const struct strvec *env, const char *name)
{
    const char *value = env_find(env, name);

    return value && *value ? value : NULL;
}

/* What stands between `mark` and "}", if `text` starts with them. */
static char *argument_of(const char *text, const char *mark)
{
    if (!starts_with(text, mark))
        return NULL;
    text += strlen(mark);
    size_t length = strcspn(text, "}");
    return text[length] ? xstrndup(text, length) : NULL;
}

char *provider_config_unforwarded(const char *text)
{
    const char *mark = text ? strstr(text, ENV_MARK) : NULL;

    return mark ? argument_of(mark, ENV_MARK) : NULL;
}

static void add_variable(struct buf *out, const struct strvec *env, const char *name)
{
    const char *inside = env_value(env, name);

    if (inside)
        buf_add_string(out, inside);
    else if (env_get(name))
        buf_printf(out, ENV_MARK "%s}", name);
}

/* Only a URL or the presence of a key matters here, so the first word will do. */
static void add_file(struct buf *out, const char *dir, const char *name)
{
    bool in_home = starts_with(name, "~/");
    AUTO_FREE char *home = user_path(USER_HOME, "");
    const char *base = in_home ? home : dir;
    AUTO_BUF struct buf text = {0};

    if (*name != '/' && !base)
        return;
    AUTO_FREE char *path = *name == '/' ? xstrdup(name) : path_join(base, name + (in_home ? 2 : 0));
    jsonc_read_text(path, &text);
    const char *word = text.data + strspn(text.data, " \t\r\n");
    for (; *word > ' ' && *word < 0x7f && !strchr("\"\\*", *word); word++)
        buf_add_char(out, *word);
}

/* opencode fills in {env:NAME} and {file:PATH} before it parses the text. */
static char *substitute(const char *text, const struct strvec *env, const char *dir)
{
    const char *last_brace = strrchr(text, '}');
    struct buf out = {0};

    while (last_brace && text < last_brace) {
        AUTO_FREE char *variable = argument_of(text, ENV_MARK);
        AUTO_FREE char *file = argument_of(text, FILE_MARK);
        if (variable)
            add_variable(&out, env, variable);
        else if (file)
            add_file(&out, dir, file);
        else
            buf_add_char(&out, *text);
        text = (variable || file ? strchr(text, '}') : text) + 1;
    }
    buf_add_string(&out, text);
    return buf_take(&out);
}

static void merge_text(struct config_loader *loader, const char *origin, const char *text,
                       const char *dir)
{
    AUTO_FREE char *filled = substitute(text, loader->env, dir);
    json_error_t error;
    AUTO_JSON json_t *more = jsonc_parse(filled, &error);

    /* jansson's own message quotes the text, which may be a key. */
    if (!more && loader->warn)
        log_warning("%s:%d: malformed JSON, so its providers are out of reach", origin, error.line);
    json_object_update_recursive(loader->config, more);
}

/* Returns whether the file exists. */
static bool merge_file(struct config_loader *loader, const char *dir, const char *name)
{
    AUTO_FREE char *path = dir ? path_join(dir, name) : xstrdup(name);
    AUTO_FREE char *parent = path_dirname(path);
    AUTO_BUF struct buf text = {0};
    int r = jsonc_read_text(path, &text);

    if (r == -ENOENT || r == -ENOTDIR)
        return false;
    if (r == 0)
        merge_text(loader, path, text.data, *parent ? parent : ".");
    else if (loader->warn)
        log_warning("cannot read %s, so its providers are out of reach: %s", path, strerror(-r));
    return true;
}

static void merge_dir(struct config_loader *loader, const char *dir)
{
    if (dir) {
        merge_file(loader, dir, "opencode.json");
        merge_file(loader, dir, "opencode.jsonc");
    }
}

/* gym passes opencode's own variables in, whether or not they are in `env` yet. */
static const char *opencode_variable(const struct strvec *env, const char *name)
{
    return env_value(env, name) ?: env_get(name);
}

json_t *provider_config_load(const struct strvec *env, bool warn)
{
    struct config_loader loader = {env, warn, allocated(json_object())};
    const char *file = opencode_variable(env, "OPENCODE_CONFIG");
    const char *content = opencode_variable(env, "OPENCODE_CONFIG_CONTENT");
    AUTO_FREE char *global = user_path(USER_CONFIG, "opencode");
    AUTO_FREE char *dot_dir = user_path(USER_HOME, ".opencode");

    if (global && !merge_file(&loader, global, "opencode.bwrap.json")) {
        merge_file(&loader, global, "config.json");
        merge_dir(&loader, global);
    }
    if (file)
        merge_file(&loader, NULL, file);
    merge_dir(&loader, dot_dir);
    merge_dir(&loader, opencode_variable(env, "OPENCODE_CONFIG_DIR"));
    /* A relative {file:} in this text would be the project's. */
    if (content)
        merge_text(&loader, "OPENCODE_CONFIG_CONTENT", content, NULL);
    merge_dir(&loader, "/etc/opencode");
    return loader.config;
}
