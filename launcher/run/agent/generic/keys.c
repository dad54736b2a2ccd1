#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/config/secret_text.h"
#include "run/agent/generic/generic.h"
#include "run/agent/provider.h"
#include "run/keys/request_check.h"

#include <time.h>

enum {
    TEN_YEARS = 10 * 365 * 24 * 60 * 60
};

/* A section of providers.ini, with what the [key] section says in place of the same keys. */
static json_t *provider_entry(const struct setup *setup, const char *heading)
{
    static const char *const keys[] = {"header", "api", "request", "lend", "files", "url"};
    const char *id = definition_value(setup->definition, heading, "provider") ?: "";
    json_t *entry = json_deep_copy(json_object_get(providers_known(), id)) ?: json_object();

    for (size_t i = 0; i < LENGTH(keys); i++) {
        AUTO_OWNED struct strvec words = {0};
        definition_words(setup->definition, heading, keys[i], &words);
        if (words.count > 0)
            json_object_set_new(entry, keys[i], json_array());
        VEC_EACH (const char *, word, &words)
            json_array_append_new(json_object_get(entry, keys[i]), json_string(word));
    }
    return entry;
}

/* The user's own base URL, or NULL. The agent gets the variable that has it. */
static char *find_base_url(const struct setup *setup, const char *heading)
{
    AUTO_OWNED struct strvec sources = {0};

    definition_words(setup->definition, heading, "base_url", &sources);
    VEC_EACH (const char *, source, &sources) {
        char *url = source_text(setup, source) ? xstrdup(source_text(setup, source)) : NULL;
        if (url && *source == '$')
            spec_set_env(setup->spec, source + 1, url);
        if (url)
            return url;
    }
    return NULL;
}

/* `text` may be a placeholder already, from --secret or from another section. */
static struct credential *add_key(struct setup *setup, const struct provider *provider,
                                  const char *name, const char *text)
{
    struct credential_vec *credentials = &setup->spec->credentials;
    AUTO_FREE char *secret = xstrndup(text, strcspn(text, "\r\n"));
    struct credential *credential =
        vec_scan_by(credentials, placeholder, secret) ?: credentials_add(credentials, name, secret);

    if (!provider_add_uses(setup->spec, provider, credential))
        log_warning("%s has no valid URL to go to; check the agent's base URL", name);
    return credential;
}

static bool add_stored_keys(struct setup *setup, const struct provider *provider,
                            const struct json_vec *nodes, const char *name)
{
    bool has_any = false;

    VEC_EACH (json_t *, node, nodes) {
        if (json_string_length(node) == 0)
            continue;
        json_string_set(node, add_key(setup, provider, name, json_string_value(node))->placeholder);
        has_any = true;
    }
    return has_any;
}

static bool add_source(struct setup *setup, const struct provider *provider, const char *source)
{
    AUTO_VEC struct json_vec nodes = {0};

    if (*source != '$') {
        source_nodes(setup, source, &nodes);
        return add_stored_keys(setup, provider, &nodes, source);
    }
    const char *name = source + 1;
    const char *text = source_text(setup, source);
    if (text)
        spec_set_env(setup->spec, name, add_key(setup, provider, name, text)->placeholder);
    VEC_EACH (const struct config *, config, &setup->configs) {
        json_t *node = json_object_get(json_object_get(config->value, "env"), name);
        if (node)
            vec_push(&nodes, node);
    }
    return add_stored_keys(setup, provider, &nodes, name) || text;
}

/* The login's object, or NULL if it has no token. */
static json_t *find_login(const struct setup *setup, const char *heading)
{
    const char *access = definition_value(setup->definition, heading, "access");
    AUTO_VEC struct json_vec nodes = {0};

    source_nodes(setup, definition_value(setup->definition, heading, "login") ?: "", &nodes);
    json_t *object = vec_at(&nodes, 0);
    return access && json_string_length(json_object_get(object, access)) > 0 ? object : NULL;
}

/* As login_file.h has it. */
static json_t *describe_login(const struct setup *setup, const char *heading)
{
    static const char *const members[] = {"access", "refresh", "id", "expires_ms"};
    AUTO_FREE char *source = xstrdup(definition_value(setup->definition, heading, "login"));
    char *rest = source;
    json_t *login = allocated(json_pack("{s[]}", "at"));

    json_set_text(login, "file", config_find(setup, strsep(&rest, ":"))->source);
    for (const char *name; (name = strsep(&rest, "/")) && *name;)
        json_array_append_new(json_object_get(login, "at"), json_string(name));
    for (size_t i = 0; i < LENGTH(members); i++) {
        const char *member = definition_value(setup->definition, heading, members[i]);
        if (member)
            json_set_text(login, members[i], member);
    }
    return login;
}

/* The copy never expires, so that the agent has no cause to renew it. */
static bool add_login(struct setup *setup, const struct provider *provider, const char *heading)
{
    static const char *const useless[] = {"refresh", "id"};
    json_t *object = find_login(setup, heading);

    if (!object)
        return false;
    json_t *login = describe_login(setup, heading);
    json_t *access = json_object_get(object, json_string_at(login, "access"));
    json_t *expiry = json_object_get(object, json_string_at(login, "expires_ms") ?: "");
    struct credential *credential =
        add_key(setup, provider, provider->id, json_string_value(access));
    provider_describe_renewal(setup->spec, provider, login);
    json_decref(credential->login);
    credential->login = login;
    json_string_set(access, credential->placeholder);
    for (size_t i = 0; i < LENGTH(useless); i++) {
        json_t *token = json_object_get(object, json_string_at(login, useless[i]) ?: "");
        if (json_string_length(token) > 0)
            json_string_set(token, credentials_add(&setup->spec->credentials, provider->id,
                                                   json_string_value(token))
                                       ->placeholder);
    }
    if (expiry && !json_object_get(login, "token_url") &&
        json_number_value(expiry) / 1000 < (double)time(NULL))
        log_warning("the login in %s has expired, and gym never renews it; run %s once outside "
                    "gym, or see gym-agents(7) for a token that lasts",
                    json_string_at(login, "file"), setup->definition->name);
    json_integer_set(expiry, ((json_int_t)time(NULL) + TEN_YEARS) * 1000);
    return true;
}

/* A gateway may want a key of its own. Masking then finds that as a credential with a use. */
static void add_custom_headers(struct setup *setup, const struct provider *provider,
                               const char *heading)
{
    const char *source = definition_value(setup->definition, heading, "custom_headers");
    AUTO_FREE char *headers = xstrdup(source ? source_text(setup, source) ?: "" : "");

    setup->masker.known.lines = &setup->settings->hide_content;
    for (char *rest = headers, *value; (value = strsep(&rest, "\r\n,"));) {
        struct provider gateway = *provider;
        value += strspn(value, " ");
        gateway.header = strsep(&value, ":");
        if (!value)
            continue;
        value += strspn(value, " ");
        struct text_range span = find_secret(gateway.header, value, true, &setup->masker.known);
        value[span.start + span.length] = '\0';
        if (span.length > 0)
            add_key(setup, &gateway, gateway.header, value + span.start);
    }
}

static bool add_section(struct setup *setup, const char *heading)
{
    AUTO_JSON json_t *entry = provider_entry(setup, heading);
    AUTO_FREE char *url = find_base_url(setup, heading);
    const struct provider provider = {strrchr(heading, ' ') ? strrchr(heading, ' ') + 1 : heading,
                                      url, .entry = entry};
    AUTO_OWNED struct strvec sources = {0};
    bool has_any = false;

    if (json_object_get(entry, "lend")) {
        if (!masker_withholds(&setup->masker, heading + strlen("key ")))
            provider_lend(setup->spec, &provider);
        return true;
    }
    definition_words(setup->definition, heading, "from", &sources);
    VEC_EACH (const char *, source, &sources) {
        if (source_text(setup, source))
            provider_forward_settings(setup->spec, &provider);
        has_any |= add_source(setup, &provider, source);
    }
    add_custom_headers(setup, &provider, heading);
    return add_login(setup, &provider, heading) || has_any;
}

bool keys_add(struct setup *setup)
{
    AUTO_OWNED struct strvec headings = {0};
    bool has_any = false;

    list_headings(setup, "key", &headings);
    VEC_EACH (const char *, heading, &headings)
        has_any |= add_section(setup, heading);
    return has_any;
}

void keys_describe(const struct setup *setup, struct strvec *places)
{
    AUTO_OWNED struct strvec headings = {0};

    list_headings(setup, "key", &headings);
    VEC_EACH (const char *, heading, &headings) {
        AUTO_JSON json_t *entry = provider_entry(setup, heading);
        AUTO_OWNED struct strvec sources = {0};
        definition_words(setup->definition, heading, "from", &sources);
        VEC_EACH (const char *, source, &sources) {
            if (source_text(setup, source))
                vec_push(places, *source == '$' ? xstrdup(source + 1)
                                                : xasprintf("a key in %.*s",
                                                            (int)strcspn(source, ":"), source));
        }
        if (find_login(setup, heading))
            vec_push(places, xasprintf("a %s login", heading + strlen("key ")));
        if (json_object_get(entry, "lend"))
            vec_push(places, xasprintf("%s, with --lend-logins", heading + strlen("key ")));
    }
}

static bool allow_url(const struct setup *setup, const char *text)
{
    struct url url;

    if (!text || !url_parse(text, &url))
        return false;
    if (!credentials_cover(&setup->spec->credentials, &url.endpoint))
        provider_allow(setup->spec, &(struct provider){"", .url = text});
    return true;
}

bool hosts_allow(const struct setup *setup, const char *heading)
{
    AUTO_OWNED struct strvec sources = {0};
    bool has_any = false;

    definition_words(setup->definition, heading, "hosts", &sources);
    VEC_EACH (const char *, source, &sources) {
        AUTO_VEC struct json_vec nodes = {0};
        source_nodes(setup, source, &nodes);
        if (nodes.count == 0)
            has_any |= allow_url(setup, source_text(setup, source));
        VEC_EACH (const json_t *, node, &nodes)
            has_any |= allow_url(setup, json_string_value(node));
    }
    return has_any;
}
