#include "run/agent/opencode/providers.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/env.h"
#include "lib/log.h"
#include "run/agent/opencode/provider_catalog.h"
#include "run/agent/opencode/provider_choice.h"
#include "run/agent/opencode/provider_config.h"

#include <string.h>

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

static const char *setting_of(const struct provider *provider, const struct strvec *env,
                              const char *name)
{
    const json_t *holders[] = {provider->options, json_object_get(provider->login, "metadata"),
                               provider->login};

    for (size_t i = 0; i < LENGTH(holders); i++) {
        if (text_at(holders[i], name))
            return text_at(holders[i], name);
    }
    return env_value(env, name);
}

/* The value of "A|B=C", which is cut up; NULL if there is none. */
static const char *fill_blank(char *blank, const struct provider *provider,
                              const struct strvec *env, bool *configured)
{
    char *names = strsep(&blank, "=");

    for (const char *name; (name = strsep(&names, "|"));) {
        const char *value = setting_of(provider, env, name);
        if (value) {
            *configured = true;
            return value;
        }
    }
    return blank;
}

static bool allow_template(struct net_policy *policy, const char *text,
                           const struct provider *provider, const struct strvec *env)
{
    AUTO_BUF struct buf url = {0};
    bool configured = false;

    for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));) {
        AUTO_FREE char *blank = xstrndup(open + 2, (size_t)(close - open - 2));
        const char *value = fill_blank(blank, provider, env, &configured);
        if (!value)
            return false;
        buf_add(&url, text, (size_t)(open - text));
        buf_add_string(&url, value);
        text = close + 1;
    }
    buf_add_string(&url, text);
    return allow_url(policy, url.data, configured);
}

static bool allow_known(struct net_policy *policy, const char *key, const struct provider *provider,
                        const struct strvec *env)
{
    const json_t *templates = json_object_get(provider->known, key);
    bool any = false;

    for (size_t i = 0; i < json_array_size(templates); i++) {
        const char *text = json_string_value(json_array_get(templates, i));
        any |= text && allow_template(policy, text, provider, env);
    }
    return any;
}

/* A single model may have a server of its own. */
static bool allow_models(struct net_policy *policy, const struct provider *provider)
{
    const char *name;
    json_t *model;
    bool any = false;

    json_object_foreach (json_object_get(provider->config, "models"), name, model)
        any |= allow_configured(policy, provider->id,
                                text_at(json_object_get(model, "provider"), "api"));
    return any;
}

static void allow_provider(struct net_policy *policy, const struct provider *provider,
                           const struct strvec *env)
{
    const char *login_type = text_at(provider->login, "type");
    /* An organisation's login has its server's URL for an ID. */
    bool found = allow_url(policy, provider->id, true) ||
                 allow_configured(policy, provider->id, text_at(provider->options, "endpoint")) ||
                 allow_configured(policy, provider->id, text_at(provider->options, "baseURL")) ||
                 allow_configured(policy, provider->id, text_at(provider->config, "api")) ||
                 allow_known(policy, "urls", provider, env);

    found |= allow_models(policy, provider);
    if (login_type && strcmp(login_type, "oauth") == 0)
        allow_known(policy, "oauth", provider, env);
    if (!found)
        log_warning("gym knows no host for the provider %s; if you use it, add --allow-host HOST",
                    provider->id);
}

void providers_allow(struct net_policy *policy, const struct provider_inputs *inputs)
{
    AUTO_PROVIDER_CHOICE struct provider_choice choice = provider_choice_make(inputs, true);

    VEC_EACH (const struct provider *, provider, &choice.providers)
        allow_provider(policy, provider, inputs->env);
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
    const json_t *names = json_object_get(entry, "env");

    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && env_get(name) && (common_too || !catalog_is_common_variable(name)))
            return xstrdup(name);
    }
    return NULL;
}

static char *variable_of(const struct provider *provider)
{
    char *name = provider_config_unforwarded(text_at(provider->options, "apiKey"));

    name = name ? name : variable_on_host(provider->config, true);
    return name ? name : variable_on_host(provider->known, true);
}

char *providers_missing_variable(const struct provider_inputs *inputs)
{
    AUTO_PROVIDER_CHOICE struct provider_choice choice = provider_choice_make(inputs, false);
    AUTO_FREE char *name = NULL;
    const char *id;
    json_t *entry;

    VEC_EACH (const struct provider *, provider, &choice.providers) {
        if (has_credential(&choice, provider))
            return NULL;
        name = name ? name : variable_of(provider);
    }
    json_object_foreach (choice.catalog, id, entry) {
        if (!name && provider_is_enabled(&choice, id))
            name = variable_on_host(entry, false);
    }
    return TAKE_PTR(name);
}
