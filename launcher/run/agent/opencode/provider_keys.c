/* Finds one provider's credentials in the config, the logins and the variables, and adds them. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/agent/config/secret_text.h"
#include "run/agent/opencode/providers.h"

/* A provider as this user has it. */
struct configured {
    struct user_setup *setup;
    struct sandbox_spec *spec;
    struct provider provider;
    const json_t *config;     /* its part of the user's, or NULL */
    json_t *settings;         /* provider.settings */
    json_t *unknown;          /* provider.entry, if no section describes it */
    struct strvec model_urls; /* of single models that have a server of their own */
    bool has_credential;      /* that the sandbox can use */
    bool needs_lending;       /* one of its logins stands for a cloud's own */
    bool is_withheld;
};

#define AUTO_CONFIGURED AUTO(configured_clear)

static void configured_clear(struct configured *self)
{
    json_decref(self->settings);
    json_decref(self->unknown);
    vec_free_items(&self->model_urls);
}

bool is_claude_subscription(const char *secret)
{
    return starts_with(secret, "sk-ant-oat") || starts_with(secret, "sk-ant-ort");
}

static const char *own_url(const json_t *config)
{
    const json_t *options = json_object_get(config, "options");

    return text_at(options, "endpoint") ?: text_at(options, "baseURL")
           ?: text_at(config, "api")   ?: text_at(json_object_get(config, "provider"), "api");
}

static void describe(struct configured *self, const char *id)
{
    self->config = json_object_get(json_object_get(self->setup->config, "provider"), id);
    self->settings = allocated(json_object());
    self->unknown = allocated(json_object());
    self->provider = (struct provider){id, own_url(self->config), .settings = self->settings,
                                       .entry = json_object_get(self->setup->catalog, id)};
    VEC_EACH (const struct login *, login, &self->setup->logins) {
        if (login->is_mcp || strcmp(login->id, id) != 0)
            continue;
        json_object_update(self->settings, login->value);
        json_object_update(self->settings, json_object_get(login->value, "metadata"));
    }
    json_object_update(self->settings, json_object_get(self->config, "options"));
    json_t *models = json_object_get(self->config, "models");
    JSON_EACH_KEY (name, models) {
        if (own_url(json_object_get(models, name)))
            vec_push(&self->model_urls, xstrdup(own_url(json_object_get(models, name))));
    }
}

/* A server of the user's own choice may speak any API. `header` may be NULL. */
static struct provider at_url(const struct configured *self, const char *url, const char *header)
{
    return (struct provider){self->provider.id, url, header, self->settings, self->unknown};
}

/* The provider at its main URL. */
static struct provider main_server(const struct configured *self, const char *header)
{
    struct provider provider = self->provider;

    if (provider.url && (text_at(self->config, "npm") || text_at(self->config, "package")))
        return at_url(self, provider.url, header);
    provider.header = header;
    return provider;
}

static bool has_server(const struct configured *self)
{
    AUTO_OWNED struct strvec urls = {0};

    provider_urls(&self->provider, &self->spec->env, &urls);
    return urls.count + self->model_urls.count > 0;
}

static void add_uses(struct configured *self, struct credential *credential, const char *header)
{
    const struct provider provider = main_server(self, header);

    if (!credential || is_claude_subscription(credential->secret))
        return;
    self->has_credential |= provider_add_uses(self->spec, &provider, credential);
    VEC_EACH (const char *, url, &self->model_urls) {
        const struct provider server = at_url(self, url, header);
        self->has_credential |= provider_add_uses(self->spec, &server, credential);
    }
}

/* The secret may be the placeholder of a variable that the user has given with --secret. */
static struct credential *credential_of(struct configured *self, const char *secret)
{
    return vec_scan_by(&self->spec->credentials, placeholder, secret)
               ?: credentials_add(&self->spec->credentials, self->provider.id, secret);
}

static bool takes_placeholders(const struct configured *self)
{
    return has_server(self) && !provider_words(&self->provider, "lend");
}

static bool withholds(struct configured *self, const char *what)
{
    AUTO_FREE char *name = xasprintf("%s of the provider %s", what, self->provider.id);
    bool is_withheld = masker_withholds(&self->setup->masker, name);

    self->is_withheld |= is_withheld;
    return is_withheld;
}

static void add_headers(struct configured *self, json_t *headers)
{
    JSON_EACH_KEY (name, headers) {
        const char *value = text_at(headers, name) ?: "";
        const char *token = strrchr(value, ' ') ? strrchr(value, ' ') + 1 : value;
        if (*token && is_secret_name(name))
            add_uses(self, credential_of(self, token), name);
    }
}

/* `config` is the provider's or a model's. */
static void add_keys_in(struct configured *self, const json_t *config)
{
    const json_t *options = json_object_get(config, "options");

    if (text_at(options, "apiKey"))
        add_uses(self, credential_of(self, text_at(options, "apiKey")), NULL);
    if (text_at(options, "authToken"))
        add_uses(self, credential_of(self, text_at(options, "authToken")), "Authorization");
    add_headers(self, json_object_get(options, "headers"));
    add_headers(self, json_object_get(config, "headers"));
}

static void add_variable(struct configured *self, const char *name)
{
    const char *value = variable_value(&self->spec->env, name ?: "");
    /* A key that was read from a file often has that file's line end. */
    AUTO_FREE char *key = value ? xstrndup(value, strcspn(value, "\r\n")) : NULL;

    if (!key || !*key)
        return;
    if (!takes_placeholders(self) && !is_claude_subscription(key) && !withholds(self, name)) {
        spec_set_env(self->spec, name, value);
        return;
    }
    struct credential *credential = credential_of(self, key);
    if (takes_placeholders(self))
        add_uses(self, credential, NULL);
    if (credential->uses.count > 0 || env_find(&self->spec->env, name))
        spec_set_env(self->spec, name, credential->placeholder);
}

static void add_variables(struct configured *self)
{
    JSON_EACH (name, provider_words(&self->provider, "variables"))
        add_variable(self, json_string_value(name));
    JSON_EACH (name, json_object_get(self->config, "env"))
        add_variable(self, json_string_value(name));
    if (self->has_credential || provider_words(&self->provider, "lend"))
        return;
    JSON_EACH (name, provider_words(&self->provider, "general"))
        add_variable(self, json_string_value(name));
}

/* The section that says how the login is used and renewed, or NULL. */
static const json_t *oauth_section(const struct login *login)
{
    const char *method = text_at(login->value, "methodID") ?: "oauth";
    AUTO_FREE char *of_method = xasprintf("%s.%s", login->id, method);
    AUTO_FREE char *of_any = xasprintf("%s.oauth", login->id);

    return json_object_get(providers_known(), of_method)
               ?: json_object_get(providers_known(), of_any);
}

static void add_oauth_login(struct configured *self, const struct login *login)
{
    AUTO_JSON json_t *settings = allocated(json_copy(login->value));
    AUTO_JSON json_t *place = allocated(json_copy(login->place));
    struct provider provider = {login->id, .settings = settings, .entry = oauth_section(login)};

    json_object_update(settings, json_object_get(login->value, "metadata"));
    provider_describe_renewal(self->spec, &provider, place);
    /* Copilot's token stands in both members, and never changes. opencode sends this one. */
    if (strcmp(login->id, "github-copilot") == 0)
        json_set_text(place, "access", "refresh");
    struct credential *credential = give_masked_login(self->setup, login, place);
    if (!credential)
        return;
    self->has_credential |= provider_add_uses(self->spec, &provider, credential);
    provider.url = self->provider.url;
    if (provider.url)
        provider_add_uses(self->spec, &provider, credential);
}

static bool is_for_claude_code(const struct login *login, bool is_oauth)
{
    return (is_oauth && strcmp(login->id, "anthropic") == 0) ||
           is_claude_subscription(text_at(login->value, is_oauth ? "access" : "key") ?: "");
}

static void add_login(struct configured *self, const struct login *login)
{
    const char *type = text_at(login->value, "type") ?: "";
    bool is_oauth = strcmp(type, "oauth") == 0;
    bool is_key = strcmp(type, "api") == 0 || strcmp(type, "key") == 0;
    /* These hold no secret: they tell opencode to ask the cloud's own tools. */
    bool is_external = strcmp(type, "external") == 0 || (is_oauth && !strcmp(login->id, "azure"));

    if (is_for_claude_code(login, is_oauth)) {
        log_warning("only Claude Code may use a Claude subscription, so opencode does without that "
                    "login; use an API key, or `gym claude`");
        self->is_withheld = true;
    } else if (is_external) {
        self->needs_lending = true;
        if (self->setup->masker.settings->lend_logins)
            give_login(self->setup, login);
    } else if (is_oauth && oauth_section(login)) {
        add_oauth_login(self, login);
    } else if (is_key && takes_placeholders(self)) {
        add_uses(self, give_masked_login(self->setup, login, NULL), NULL);
    } else if (!withholds(self, "the login")) {
        give_login(self->setup, login);
        /* An organisation's login has its server's URL for an ID. */
        provider_allow(self->spec, &(struct provider){login->id, .url = login->id});
    }
}

/* Returns whether the provider needs a credential that no placeholder can stand for. */
static bool lend_cloud_login(struct configured *self)
{
    AUTO_FREE char *section = xasprintf("%s.lent", self->provider.id);
    struct provider lent = self->provider;

    lent.entry = json_object_get(providers_known(), section) ?: lent.entry;
    const char *reason = json_string_value(json_array_get(provider_words(&lent, "lend"), 0));
    AUTO_FREE char *names = provider_list_lent(&lent);
    if (!reason || (self->has_credential && !self->needs_lending))
        return false;
    AUTO_FREE char *what =
        xasprintf("the login to %s%s%s: %s", lent.id, *names ? " in " : "", names, reason);
    if (masker_withholds(&self->setup->masker, what)) {
        provider_allow(self->spec, &self->provider);
        return true;
    }
    provider_lend(self->spec, &lent);
    lent.url = NULL;
    provider_allow(self->spec, &lent);
    return true;
}

static void allow_without_credential(struct configured *self)
{
    bool is_found = provider_allow(self->spec, &self->provider);

    VEC_EACH (const char *, url, &self->model_urls)
        is_found |= provider_allow(self->spec, &(struct provider){self->provider.id, .url = url});
    if (is_found || self->spec->host_network || strstr(self->provider.id, "://"))
        return;
    if (self->provider.url)
        log_warning("the URL of the provider %s is no valid http:// or https:// URL",
                    self->provider.id);
    else
        log_warning("gym knows no host for the provider %s; if you use it, add --allow-host HOST",
                    self->provider.id);
}

void provider_add(struct user_setup *setup, const char *id)
{
    AUTO_CONFIGURED struct configured self = {.setup = setup, .spec = setup->masker.spec};

    describe(&self, id);
    provider_forward_settings(self.spec, &self.provider);
    if (takes_placeholders(&self)) {
        json_t *models = json_object_get(self.config, "models");
        add_keys_in(&self, self.config);
        JSON_EACH_KEY (name, models)
            add_keys_in(&self, json_object_get(models, name));
    }
    VEC_EACH (const struct login *, login, &setup->logins) {
        if (!login->is_mcp && strcmp(login->id, id) == 0)
            add_login(&self, login);
    }
    add_variables(&self);
    if (!lend_cloud_login(&self) && !self.has_credential && !self.is_withheld)
        allow_without_credential(&self);
}
