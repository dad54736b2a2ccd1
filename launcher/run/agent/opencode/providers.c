/* Chooses the providers that opencode will use in the sandbox. */
#include "run/agent/opencode/providers.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/str.h"
#include "run/agent/config/jsonc.h"

#define DEFAULT_PROVIDER "opencode"
/* opencode sends this in place of a key for its free models. */
#define PUBLIC_KEY "public"

static bool lists(const json_t *array, const char *text)
{
    JSON_EACH (item, array) {
        if (json_is_string(item) && strcmp(json_string_value(item), text) == 0)
            return true;
    }
    return false;
}

bool provider_is_enabled(const struct user_setup *setup, const char *id)
{
    const json_t *only = json_object_get(setup->config, "enabled_providers");

    return (!json_is_array(only) || lists(only, id)) &&
           !lists(json_object_get(setup->config, "disabled_providers"), id);
}

static void choose(const struct user_setup *setup, const char *id, struct strvec *chosen)
{
    if (id && !strvec_lists(chosen, id) && provider_is_enabled(setup, id))
        vec_push(chosen, xstrdup(id));
}

/* A model's name is PROVIDER/MODEL. */
static void choose_by_name(const struct user_setup *setup, const char *model, struct strvec *chosen)
{
    const char *slash = model ? strchr(model, '/') : NULL;
    AUTO_FREE char *id = slash ? xstrndup(model, (size_t)(slash - model)) : NULL;

    choose(setup, id, chosen);
}

static void choose_by_model(const struct user_setup *setup, const json_t *holder, const char *key,
                            struct strvec *chosen)
{
    choose_by_name(setup, text_at(holder, key), chosen);
    choose(setup, text_at(json_object_get(holder, key), "providerID"), chosen);
}

static void choose_by_config(const struct user_setup *setup, struct strvec *chosen)
{
    json_t *agents = json_object_get(setup->config, "agent");
    json_t *configured = json_object_get(setup->config, "provider");

    JSON_EACH_KEY (id, configured)
        choose(setup, id, chosen);
    choose_by_model(setup, setup->config, "model", chosen);
    choose_by_model(setup, setup->config, "small_model", chosen);
    JSON_EACH_KEY (name, agents)
        choose_by_model(setup, json_object_get(agents, name), "model", chosen);
}

/* A provider may need no login, so the model used last may be the only sign of it. */
static void choose_last_used(const struct user_setup *setup, struct strvec *chosen)
{
    AUTO_FREE char *path = user_path(USER_STATE, "opencode/model.json");
    AUTO_JSON json_t *models =
        path && !json_object_get(setup->config, "model") ? jsonc_load(path) : NULL;
    const char *id = text_at(json_array_get(json_object_get(models, "recent"), 0), "providerID");

    if (id && json_object_get(setup->catalog, id))
        choose(setup, id, chosen);
}

static void add_unknown_keys(const struct user_setup *setup, char *const *variables,
                             struct strvec *names)
{
    for (; variables && *variables; variables++) {
        AUTO_FREE char *name = xstrndup(*variables, strcspn(*variables, "="));
        bool is_unknown = ends_with(name, "_KEY");
        JSON_EACH_KEY (id, setup->catalog)
            is_unknown &=
                !lists(json_object_get(json_object_get(setup->catalog, id), "variables"), name);
        if (is_unknown)
            vec_push(names, TAKE_PTR(name));
    }
}

static void complete_catalog(struct user_setup *setup, const struct strvec *chosen)
{
    AUTO_OWNED struct strvec unknown = {0};

    VEC_EACH (const char *, id, chosen) {
        if (!json_object_get(setup->catalog, id))
            vec_push(&unknown, xstrdup(id));
    }
    add_unknown_keys(setup, environ, &unknown);
    add_unknown_keys(setup, setup->masker.spec->env.items, &unknown);
    catalog_add_cached(setup->catalog, setup->major, &unknown);
}

static void choose_by_variables(const struct user_setup *setup, struct strvec *chosen)
{
    JSON_EACH_KEY (id, setup->catalog) {
        JSON_EACH (name, json_object_get(json_object_get(setup->catalog, id), "variables")) {
            if (variable_value(&setup->masker.spec->env, json_string_value(name)))
                choose(setup, id, chosen);
        }
    }
}

/*
 * With --env, the user gives a token such as GITHUB_TOKEN to every command, as it is. opencode then
 * finds it too, and so needs the hosts. Returns whether there is such a token.
 */
static bool allow_by_general_variables(struct user_setup *setup, const struct strvec *chosen)
{
    struct sandbox_spec *spec = setup->masker.spec;
    bool any = false;

    JSON_EACH_KEY (section, setup->catalog) {
        const struct provider provider = {section,
                                          .entry = json_object_get(setup->catalog, section)};
        AUTO_FREE char *id = xstrndup(section, strcspn(section, "."));
        JSON_EACH (name, provider_words(&provider, "general")) {
            const char *value = env_find(&spec->env, json_string_value(name));
            if (value && !strstr(value, PLACEHOLDER_MARK) && provider_is_enabled(setup, id) &&
                !strvec_lists(chosen, id))
                any |= provider_allow(spec, &provider);
        }
    }
    return any;
}

/* Once its host has a credential of another provider, any other key would be refused there. */
static void admit_public_key(struct user_setup *setup, const struct strvec *chosen)
{
    struct sandbox_spec *spec = setup->masker.spec;

    if (!strvec_lists(chosen, DEFAULT_PROVIDER) || !strvec_lists(chosen, "opencode-go"))
        return;
    struct credential *credential =
        credentials_add(&spec->credentials, DEFAULT_PROVIDER, PUBLIC_KEY);
    free(credential->placeholder);
    credential->placeholder = xstrdup(PUBLIC_KEY);
    provider_add_uses(spec, &(struct provider){.id = DEFAULT_PROVIDER}, credential);
}

/* opencode 2 reads neither ANTHROPIC_BASE_URL nor OPENAI_BASE_URL. */
static void use_default_url(json_t *catalog, const char *id)
{
    json_t *entry = allocated(json_copy(json_object_get(catalog, id)));
    const struct strvec no_env = {0};
    AUTO_OWNED struct strvec urls = {0};

    provider_urls(&(struct provider){.id = id}, &no_env, &urls);
    json_object_set_new(entry, "url", json_pack("[s]", vec_at(&urls, 0)));
    json_object_set_new(catalog, id, entry);
}

void providers_add(struct user_setup *setup, const char *model)
{
    AUTO_OWNED struct strvec chosen = {0};

    setup->catalog = allocated(json_copy(providers_known()));
    if (setup->major >= 2) {
        use_default_url(setup->catalog, "anthropic");
        use_default_url(setup->catalog, "openai");
    }
    setup->given_logins = allocated(json_array());
    logins_load(setup->major, variable_value(&setup->masker.spec->env, AUTH_VARIABLE),
                &setup->logins);

    choose_by_name(setup, model, &chosen);
    choose_by_config(setup, &chosen);
    VEC_EACH (const struct login *, login, &setup->logins)
        choose(setup, login->is_mcp ? NULL : login->id, &chosen);
    complete_catalog(setup, &chosen);
    choose_by_variables(setup, &chosen);
    choose_last_used(setup, &chosen);
    if (!allow_by_general_variables(setup, &chosen) && chosen.count == 0)
        choose(setup, DEFAULT_PROVIDER, &chosen);

    VEC_EACH (const char *, id, &chosen)
        provider_add(setup, id);
    admit_public_key(setup, &chosen);
    mcp_servers_add(setup);
}

void providers_describe(int major, struct strvec *places)
{
    const struct strvec no_env = {0};
    AUTO_JSON json_t *config = user_config_load(&no_env);
    json_t *configured = json_object_get(config, "provider");
    AUTO_LOGINS struct login_vec logins = {0};

    logins_load(major, env_get(AUTH_VARIABLE), &logins);
    VEC_EACH (const struct login *, login, &logins) {
        if (!login->is_mcp)
            vec_push(places, xstrdup(login->id));
    }
    JSON_EACH_KEY (id, configured) {
        if (text_at(json_object_get(json_object_get(configured, id), "options"), "apiKey"))
            vec_push(places, xasprintf("%s in its config", id));
    }
    JSON_EACH_KEY (id, providers_known()) {
        JSON_EACH (name, provider_words(&(struct provider){.id = id}, "variables")) {
            if (env_get(json_string_value(name)))
                vec_push(places, xstrdup(json_string_value(name)));
        }
    }
    strvec_sort_unique(places);
}

void user_setup_clear(struct user_setup *setup)
{
    masker_clear(&setup->masker);
    json_decref(setup->config);
    logins_clear(&setup->logins);
    json_decref(setup->catalog);
    json_decref(setup->given_logins);
    vec_free_items(&setup->key_files);
}
