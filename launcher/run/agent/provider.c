#include "run/agent/provider.h"

#include "config/settings_reader.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/str.h"
#include "run/agent/provider_text.h"

#include <ctype.h>
#include <sys/stat.h>

#define API_PREFIX "api."

static const char *const RENEWAL_KEYS[] = {"token_url", "client_id", "resource", "encoding"};

static json_t *member_or_new(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

static int on_line(const struct settings_line *line, void *providers)
{
    json_t *section = member_or_new(providers, line->section, json_object);
    json_t *words = member_or_new(section, line->key, json_array);
    AUTO_FREE char *value = settings_value(line->value, VALUE_TO_LINE_END);
    const char *separators = strcmp(line->key, "lend") == 0 ? "" : " ";

    for (char *rest = value, *word; (word = strsep(&rest, separators));)
        json_array_append_new(words, json_string(word));
    return 0;
}

json_t *providers_known(void)
{
    static json_t *providers;
    AUTO_BUF struct buf text = {0};

    if (providers)
        return providers;
    providers = allocated(json_object());
    buf_add_string(&text, PROVIDER_TEXT);
    settings_read("conf/providers.ini", &text, on_line, providers);
    return providers;
}

const json_t *provider_words(const struct provider *provider, const char *key)
{
    return json_object_get(provider->entry ?: json_object_get(providers_known(), provider->id),
                           key);
}

/* The value of the blank "A|B=C", which this cuts up; NULL if there is none. */
static const char *fill_blank(char *blank, const struct provider *provider,
                              const struct strvec *env)
{
    char *names = strsep(&blank, "=");

    for (const char *name; (name = strsep(&names, "|"));) {
        const char *value =
            isupper(*name) ? env_find(env, name) : json_string_at(provider->settings, name);
        if (value && *value)
            return value;
    }
    return blank;
}

static bool has_reached_path(const char *url)
{
    const char *host = url ? strstr(url, "://") : NULL;

    return host && strchr(host + strlen("://"), '/');
}

/* NULL if a blank outside a URL's path stays empty. */
static char *fill_blanks(const char *text, const struct provider *provider,
                         const struct strvec *env)
{
    AUTO_BUF struct buf filled = {0};

    for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));) {
        AUTO_FREE char *blank = xstrndup(open + 2, (size_t)(close - open - 2));
        const char *value = fill_blank(blank, provider, env);
        buf_add(&filled, text, (size_t)(open - text));
        if (!value && !has_reached_path(filled.data))
            return NULL;
        buf_add_string(&filled, value ?: "*");
        text = close + 1;
    }
    buf_add_string(&filled, text);
    return buf_take(&filled);
}

static void add_url(const char *text, const struct provider *provider, const struct strvec *env,
                    struct strvec *urls)
{
    AUTO_FREE char *filled = fill_blanks(text, provider, env);
    struct url url;

    if (filled && url_parse(filled, &url))
        vec_push(urls, TAKE_PTR(filled));
}

void provider_urls(const struct provider *provider, const struct strvec *env, struct strvec *urls)
{
    if (provider->url) {
        add_url(provider->url, provider, env, urls);
        return;
    }
    JSON_EACH (item, provider_words(provider, "url"))
        add_url(json_string_value(item), provider, env, urls);
}

/* What the user has given with --env stays. */
static void forward(struct sandbox_spec *spec, const char *name)
{
    if (env_get(name) && !env_find(&spec->env, name))
        spec_set_env(spec, name, env_get(name));
}

static void forward_words(struct sandbox_spec *spec, const struct provider *provider,
                          const char *key)
{
    JSON_EACH (item, provider_words(provider, key))
        forward(spec, json_string_value(item));
}

void provider_forward_settings(struct sandbox_spec *spec, const struct provider *provider)
{
    forward_words(spec, provider, "settings");
    JSON_EACH (item, provider_words(provider, "url")) {
        for (const char *at = json_string_value(item); (at = strstr(at, "${"));) {
            at += strlen("${");
            AUTO_FREE char *names = xstrndup(at, strcspn(at, "=}"));
            for (char *rest = names, *name; (name = strsep(&rest, "|"));) {
                if (isupper(*name))
                    forward(spec, name);
            }
        }
    }
}

/* A URL's path as the start of a pattern for decoded paths. */
static char *base_pattern(const char *path)
{
    AUTO_BUF struct buf decoded = {0};
    struct buf pattern = {0};
    size_t length = strcspn(path, "?#");

    while (length > 0 && path[length - 1] == '/')
        length--;
    buf_add_percent_decoded(&decoded, path, path + length);
    for (const char *at = decoded.data ?: ""; *at; at++)
        buf_printf(&pattern, "%s%c", strchr("[?\\", *at) ? "\\" : "", *at);
    return buf_take(&pattern);
}

/* `words` has each method before its paths. */
static void add_requests(const json_t *words, const char *base, const json_t *versions,
                         struct strvec *requests)
{
    const char *method = "";

    JSON_EACH (word, words) {
        const char *path = json_string_value(word);
        if (*path != '/') {
            method = path;
            continue;
        }
        vec_push(requests, xasprintf("%s %s%s", method, base, path));
        JSON_EACH (version, versions)
            vec_push(requests,
                     xasprintf("%s %s%s%s", method, base, json_string_value(version), path));
    }
}

static void add_api(const char *name, const char *base, struct strvec *requests)
{
    AUTO_FREE char *section = xasprintf(API_PREFIX "%s", name);
    const json_t *api = json_object_get(providers_known(), section);

    add_requests(json_object_get(api, "request"), base, json_object_get(api, "versions"), requests);
}

static void list_requests(const struct provider *provider, const char *url_text,
                          struct strvec *requests)
{
    const json_t *apis = provider_words(provider, "api");
    struct url url;

    url_parse(url_text, &url);
    AUTO_FREE char *base = base_pattern(url.path);
    JSON_EACH_KEY (section, providers_known()) {
        if (!apis && starts_with(section, API_PREFIX))
            add_api(section + strlen(API_PREFIX), base, requests);
    }
    JSON_EACH (api, apis)
        add_api(json_string_value(api), base, requests);
    add_requests(provider_words(provider, "request"), base, NULL, requests);
}

bool provider_add_uses(const struct sandbox_spec *spec, const struct provider *provider,
                       struct credential *credential)
{
    const json_t *headers = provider->header ? NULL : provider_words(provider, "header");
    AUTO_OWNED struct strvec urls = {0};

    provider_urls(provider, &spec->env, &urls);
    VEC_EACH (const char *, url, &urls) {
        AUTO_OWNED struct strvec requests = {0};
        list_requests(provider, url, &requests);
        if (!headers)
            credential_add_use(credential, url, provider->header, &requests);
        JSON_EACH (header, headers)
            credential_add_use(credential, url, json_string_value(header), &requests);
    }
    return urls.count > 0;
}

const char *provider_add_key(struct sandbox_spec *spec, const struct provider *provider,
                             const char *key)
{
    struct credential *credential = credentials_add(&spec->credentials, provider->id, key);

    provider_add_uses(spec, provider, credential);
    return credential->placeholder;
}

void provider_describe_renewal(const struct sandbox_spec *spec, const struct provider *provider,
                               json_t *login)
{
    for (size_t i = 0; i < LENGTH(RENEWAL_KEYS); i++) {
        const json_t *word = json_array_get(provider_words(provider, RENEWAL_KEYS[i]), 0);
        AUTO_FREE char *value =
            word ? fill_blanks(json_string_value(word), provider, &spec->env) : NULL;
        if (value)
            json_set_text(login, RENEWAL_KEYS[i], value);
    }
}

/* The user has chosen the provider, so its host may have a private address. */
bool provider_allow(struct sandbox_spec *spec, const struct provider *provider)
{
    AUTO_OWNED struct strvec urls = {0};
    struct url url;

    provider_urls(provider, &spec->env, &urls);
    VEC_EACH (const char *, text, &urls) {
        url_parse(text, &url);
        if (!spec->host_network && !spec->net.closed)
            net_policy_add_rule(&spec->net, &(struct net_rule){url.endpoint, .configured = true});
    }
    return urls.count > 0;
}

/* The real path that a word of `files` stands for, if that exists. */
static char *find_file(const char *word)
{
    AUTO_FREE char *path = *word == '$' ? xstrdup(env_get(word + 1) ?: "") : user_expand(word);

    return realpath(path, NULL);
}

char *provider_list_lent(const struct provider *provider)
{
    struct buf list = {0};

    JSON_EACH (word, provider_words(provider, "general")) {
        if (env_get(json_string_value(word)))
            buf_printf(&list, "%s%s", list.length > 0 ? ", " : "", json_string_value(word));
    }
    JSON_EACH (word, provider_words(provider, "files")) {
        AUTO_FREE char *path = find_file(json_string_value(word));
        if (path)
            buf_printf(&list, "%s%s", list.length > 0 ? ", " : "", json_string_value(word));
    }
    return buf_take(&list);
}

/*
 * Cloud tools write caches of tokens beside their logins, which the session had better not get. But
 * only a sandbox that gym mounts itself can have an overlay.
 */
static void lend_file(struct sandbox_spec *spec, const char *word)
{
    AUTO_FREE char *real = find_file(word);
    AUTO_FREE char *spelled = user_expand(word);
    bool has_overlays = spec->caps.own_root && !spec->caps.has_image;
    struct stat st;

    if (!real || stat(real, &st) < 0)
        return;
    if (*word == '$')
        spec_set_env(spec, word + 1, real);
    enum mount_kind for_dir = has_overlays ? MOUNT_OVERLAY : MOUNT_GRAFT;
    spec_expose(spec, S_ISDIR(st.st_mode) ? for_dir : MOUNT_BIND_RO, *word == '$' ? real : spelled);
}

void provider_lend(struct sandbox_spec *spec, const struct provider *provider)
{
    provider_forward_settings(spec, provider);
    forward_words(spec, provider, "variables");
    forward_words(spec, provider, "general");
    JSON_EACH (word, provider_words(provider, "files"))
        lend_file(spec, json_string_value(word));
    provider_allow(spec, provider);
}
