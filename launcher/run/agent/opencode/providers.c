#include "run/agent/opencode/providers.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/env.h"
#include "lib/log.h"
#include "run/agent/config/jsonc.h"

#include <string.h>

#define DEFAULT_PROVIDER "opencode"

/* All that is known of one provider. Each object may be NULL. */
struct provider {
    const char *id;
    const json_t *config;  /* its part of the user's config */
    const json_t *options; /* the "options" of that */
    const json_t *login;
    const json_t *known;      /* its entry in the catalog */
    const struct strvec *env; /* the sandbox's variables */
};

/* The providers that opencode will use in the sandbox. */
struct provider_choice {
    const struct provider_inputs *inputs;
    json_t *config;
    json_t *catalog;
    json_t *chosen; /* an object whose keys are their IDs */
};

#define AUTO_PROVIDER_CHOICE AUTO(provider_choice_clear)

/* The string at `key`; NULL if there is none, or it is empty. */
static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_at(object, key);

    return text && *text ? text : NULL;
}

static bool lists(const json_t *array, const char *text)
{
    JSON_EACH (item, array) {
        if (json_is_string(item) && strcmp(json_string_value(item), text) == 0)
            return true;
    }
    return false;
}

static bool provider_is_enabled(const struct provider_choice *choice, const char *id)
{
    const json_t *only = json_object_get(choice->config, "enabled_providers");

    return (!json_is_array(only) || lists(only, id)) &&
           !lists(json_object_get(choice->config, "disabled_providers"), id);
}

/* Whether one of the variables in the "env" list of `entry` is forwarded. */
static bool provider_has_variable(const struct provider_choice *choice, const json_t *entry)
{
    JSON_EACH (item, json_object_get(entry, "env")) {
        const char *name = json_string_value(item);
        if (name && env_value(choice->inputs->env, name))
            return true;
    }
    return false;
}

static void choose(struct provider_choice *choice, const char *id)
{
    if (id && provider_is_enabled(choice, id))
        json_object_set_new(choice->chosen, id, json_true());
}

/* A model's name is PROVIDER/MODEL. */
static void choose_by_model(struct provider_choice *choice, const char *model)
{
    const char *slash = model ? strchr(model, '/') : NULL;
    AUTO_FREE char *id = slash ? xstrndup(model, (size_t)(slash - model)) : NULL;

    choose(choice, id);
}

/* opencode's own provider needs no login, so the model used last may be the only sign of it. */
static bool used_default_last(const struct provider_choice *choice)
{
    AUTO_FREE char *path = user_path(USER_STATE, "opencode/model.json");
    AUTO_JSON json_t *models = path && !text_at(choice->config, "model") ? jsonc_load(path) : NULL;
    const char *id = text_at(json_array_get(json_object_get(models, "recent"), 0), "providerID");
    return id && strcmp(id, DEFAULT_PROVIDER) == 0;
}

static bool is_unknown_key(const struct provider_choice *choice, const char *variable)
{
    AUTO_FREE char *name = xstrndup(variable, strcspn(variable, "="));

    JSON_EACH_KEY (id, choice->catalog) {
        if (lists(json_object_get(json_object_get(choice->catalog, id), "env"), name))
            return false;
    }
    return strstr(name, "KEY") || strstr(name, "TOKEN") || strstr(variable, "_PAT=");
}

static struct provider describe(const struct provider_choice *choice, const char *id)
{
    const json_t *config = json_object_get(json_object_get(choice->config, "provider"), id);

    return (struct provider){id,
                             config,
                             json_object_get(config, "options"),
                             json_object_get(choice->inputs->logins, id),
                             json_object_get(choice->catalog, id),
                             choice->inputs->env};
}

static bool needs_cached_catalog(const struct provider_choice *choice)
{
    JSON_EACH_KEY (id, choice->chosen) {
        struct provider provider = describe(choice, id);
        if (!provider.known && !text_at(provider.options, "baseURL"))
            return true;
    }
    VEC_EACH (const char *, variable, choice->inputs->env) {
        if (is_unknown_key(choice, variable))
            return true;
    }
    return false;
}

/* With `warn`, logs a config that cannot be read. */
static struct provider_choice provider_choice_make(const struct provider_inputs *inputs, bool warn)
{
    struct provider_choice choice = {.inputs = inputs,
                                     .config = provider_config_load(inputs->env, warn),
                                     .catalog = catalog_built_in(),
                                     .chosen = allocated(json_object())};
    json_t *agents = json_object_get(choice.config, "agent");
    json_t *configured = json_object_get(choice.config, "provider");

    choose_by_model(&choice, inputs->model);
    JSON_EACH_KEY (id, configured)
        choose(&choice, id);
    choose_by_model(&choice, text_at(choice.config, "model"));
    choose_by_model(&choice, text_at(choice.config, "small_model"));
    JSON_EACH_KEY (name, agents)
        choose_by_model(&choice, text_at(json_object_get(agents, name), "model"));
    JSON_EACH_KEY (id, inputs->logins)
        choose(&choice, id);
    if (needs_cached_catalog(&choice))
        catalog_add_cached(choice.catalog);
    JSON_EACH_KEY (id, choice.catalog) {
        if (provider_has_variable(&choice, json_object_get(choice.catalog, id)))
            choose(&choice, id);
    }
    if (json_object_size(choice.chosen) == 0 || used_default_last(&choice))
        choose(&choice, DEFAULT_PROVIDER);
    return choice;
}

static void provider_choice_clear(struct provider_choice *choice)
{
    json_decref(choice->chosen);
    json_decref(choice->catalog);
    json_decref(choice->config);
}

static bool allow_url(struct net_policy *policy, const char *text, bool configured)
{
    struct url url;

    if (!text || !url_parse(text, &url))
        return false;
    configured |= host_is_loopback(url.endpoint.host);
    net_policy_add_rule(policy, &(struct net_rule){url.endpoint, .configured = configured});
    return true;
}

/* Whether the config gives a URL here, usable or not. */
static bool allow_configured(struct net_policy *policy, const char *id, const char *text)
{
    AUTO_FREE char *variable = provider_config_unforwarded(text);

    if (variable)
        log_warning("the URL of the provider %s needs %s, which stays outside the sandbox; add "
                    "--env %s",
                    id, variable, variable);
    else if (text && !allow_url(policy, text, true))
        log_warning("the URL of the provider %s is no valid http:// or https:// URL", id);
    return text;
}

static const char *setting_of(const struct provider *provider, const char *name)
{
    const json_t *holders[] = {provider->options, json_object_get(provider->login, "metadata"),
                               provider->login};

    for (size_t i = 0; i < LENGTH(holders); i++) {
        if (text_at(holders[i], name))
            return text_at(holders[i], name);
    }
    return env_value(provider->env, name);
}

/* The value of the placeholder "A|B=C", which this cuts up; NULL if there is none. */
static const char *fill_placeholder(char *placeholder, const struct provider *provider,
                                    bool *configured)
{
    char *names = strsep(&placeholder, "=");

    for (const char *name; (name = strsep(&names, "|"));) {
        const char *value = setting_of(provider, name);
        if (value) {
            *configured = true;
            return value;
        }
    }
    return placeholder;
}

static bool allow_template(struct net_policy *policy, const char *text,
                           const struct provider *provider)
{
    AUTO_BUF struct buf url = {0};
    bool configured = false;

    for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));) {
        AUTO_FREE char *placeholder = xstrndup(open + 2, (size_t)(close - open - 2));
        const char *value = fill_placeholder(placeholder, provider, &configured);
        if (!value)
            return false;
        buf_printf(&url, "%.*s%s", (int)(open - text), text, value);
        text = close + 1;
    }
    buf_add_string(&url, text);
    return allow_url(policy, url.data, configured);
}

static bool allow_known(struct net_policy *policy, const char *key, const struct provider *provider)
{
    bool any = false;

    JSON_EACH (item, json_object_get(provider->known, key))
        any |= json_is_string(item) && allow_template(policy, json_string_value(item), provider);
    return any;
}

/* A single model may have a server of its own. */
static bool allow_models(struct net_policy *policy, const struct provider *provider)
{
    json_t *models = json_object_get(provider->config, "models");
    bool any = false;

    JSON_EACH_KEY (name, models) {
        const json_t *server = json_object_get(json_object_get(models, name), "provider");
        any |= allow_configured(policy, provider->id, text_at(server, "api"));
    }
    return any;
}

static void allow_provider(struct net_policy *policy, const struct provider *provider)
{
    const char *login_type = text_at(provider->login, "type");
    /* An organisation's login has its server's URL for an ID. */
    bool found = allow_url(policy, provider->id, true) ||
                 allow_configured(policy, provider->id, text_at(provider->options, "endpoint")) ||
                 allow_configured(policy, provider->id, text_at(provider->options, "baseURL")) ||
                 allow_configured(policy, provider->id, text_at(provider->config, "api")) ||
                 allow_known(policy, "urls", provider);

    found |= allow_models(policy, provider);
    if (login_type && strcmp(login_type, "oauth") == 0)
        allow_known(policy, "oauth", provider);
    if (!found)
        log_warning("gym knows no host for the provider %s; if you use it, add --allow-host HOST",
                    provider->id);
}

void providers_allow(struct net_policy *policy, const struct provider_inputs *inputs)
{
    AUTO_PROVIDER_CHOICE struct provider_choice choice = provider_choice_make(inputs, true);

    JSON_EACH_KEY (id, choice.chosen) {
        struct provider provider = describe(&choice, id);
        allow_provider(policy, &provider);
    }
}

static bool has_credential(const struct provider_choice *choice, const struct provider *provider)
{
    const char *key = text_at(provider->options, "apiKey");
    AUTO_FREE char *variable = provider_config_unforwarded(key);

    return provider->login || (key && !variable) ||
           provider_has_variable(choice, provider->known) ||
           provider_has_variable(choice, provider->config);
}

/* The first variable in the "env" list of `entry` that is set on the host. */
static char *variable_on_host(const json_t *entry, bool common_too)
{
    JSON_EACH (item, json_object_get(entry, "env")) {
        const char *name = json_string_value(item);
        if (name && env_get(name) && (common_too || !catalog_is_common_variable(name)))
            return xstrdup(name);
    }
    return NULL;
}

static char *variable_of(const struct provider *provider)
{
    char *name = provider_config_unforwarded(text_at(provider->options, "apiKey"));

    name = name ?: variable_on_host(provider->config, true);
    return name ?: variable_on_host(provider->known, true);
}

char *providers_missing_variable(const struct provider_inputs *inputs)
{
    AUTO_PROVIDER_CHOICE struct provider_choice choice = provider_choice_make(inputs, false);
    AUTO_FREE char *name = NULL;

    JSON_EACH_KEY (id, choice.chosen) {
        struct provider provider = describe(&choice, id);
        if (has_credential(&choice, &provider))
            return NULL;
        name = name ?: variable_of(&provider);
    }
    JSON_EACH_KEY (id, choice.catalog) {
        if (!name && provider_is_enabled(&choice, id))
            name = variable_on_host(json_object_get(choice.catalog, id), false);
    }
    return TAKE_PTR(name);
}
