/* Reads the providers from opencode's cached list of models, in the form of conf/providers.ini. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/str.h"
#include "run/agent/config/jsonc.h"
#include "run/agent/config/secret_text.h"
#include "run/agent/opencode/providers.h"

static json_t *load_file(const struct strvec *names)
{
    AUTO_FREE char *path = user_path(USER_CACHE, "opencode/models.json");
    AUTO_BUF struct buf text = {0};

    if (!path || jsonc_read_text(path, &text) < 0)
        return NULL;
    VEC_EACH (const char *, name, names) {
        AUTO_FREE char *quoted = xasprintf("\"%s\"", name);
        if (strstr(text.data, quoted))
            return json_loads(text.data, 0, NULL);
    }
    return NULL;
}

/* The list is a JSON text within JSON, so a backslash follows each name. */
static json_t *load_row(const struct strvec *names)
{
    AUTO_FREE char *path = database_on_host();
    AUTO_BUF struct buf sql = {0};

    buf_add_string(&sql, "SELECT json_extract(value, '$.body') AS body FROM kv "
                         "WHERE key = 'models-dev:v2:catalog' AND (0");
    VEC_EACH (const char *, name, names) {
        if (!strchr(name, '\''))
            buf_printf(&sql, " OR instr(value, '\"%s\\\"')", name);
    }
    buf_add_string(&sql, ")");
    AUTO_JSON json_t *rows = path ? database_query(path, sql.data) : NULL;
    return json_loads(json_string_at(json_array_get(rows, 0), "body") ?: "", 0, NULL);
}

static void add_word(json_t *entry, const char *key, const char *word)
{
    if (!word)
        return;
    if (!json_object_get(entry, key))
        json_object_set_new(entry, key, json_array());
    JSON_EACH (item, json_object_get(entry, key)) {
        if (strcmp(json_string_value(item), word) == 0)
            return;
    }
    json_array_append_new(json_object_get(entry, key), json_string(word));
}

/* A single model may have a server of its own, and in opencode 2 one for each of its APIs. */
static void add_urls_of_model(json_t *entry, const json_t *model)
{
    json_t *apis = json_object_get(model, "api");

    add_word(entry, "url", text_at(json_object_get(model, "provider"), "api"));
    JSON_EACH_KEY (name, apis)
        add_word(entry, "url", text_at(json_object_get(apis, name), "base_url"));
}

static json_t *entry_of(const json_t *listed)
{
    json_t *entry = allocated(json_object());
    json_t *models = json_object_get(listed, "models");

    JSON_EACH (item, json_object_get(listed, "env")) {
        const char *name = json_string_value(item) ?: "";
        const char *for_secret = ends_with(name, "_KEY") ? "variables" : "general";
        add_word(entry, is_secret_name(name) ? for_secret : "settings", name);
    }
    add_word(entry, "url", text_at(listed, "api"));
    JSON_EACH_KEY (name, models)
        add_urls_of_model(entry, json_object_get(models, name));
    return entry;
}

void catalog_add_cached(json_t *catalog, int major, const struct strvec *names)
{
    if (names->count == 0)
        return;
    AUTO_JSON json_t *list = (major >= 2 ? load_row(names) : NULL) ?: load_file(names);
    JSON_EACH_KEY (id, list) {
        if (!json_object_get(catalog, id))
            json_object_set_new(catalog, id, entry_of(json_object_get(list, id)));
    }
}
