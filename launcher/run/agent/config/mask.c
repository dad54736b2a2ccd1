#include "run/agent/config/mask.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/config/secret_text.h"

#include <fnmatch.h>

static const char *const URLS[] = {"url", "httpUrl", "serverUrl", "baseURL", "baseUrl", "base_url"};
static const char *const HEADERS[] = {"headers", "http_headers", "env_http_headers"};
static const char *const KEYS_OF_URL[] = {"apiKey",
                                          "api_key",
                                          "bearer_token",
                                          "env_key",
                                          "bearer_token_env_var",
                                          "experimental_bearer_token"};
/* These hold the name of a variable, or an object or array of such names. */
static const char *const VARIABLE_NAMES[] = {"env_key", "bearer_token_env_var", "env_http_headers",
                                             "env_vars"};
/* What these hold goes to a server or a program, so a random text in them is likely a token. */
static const char *const PASSED_ON[] = {"env",     "environment", "args",
                                        "command", "set",         "query_params"};

/* Where a value stands in a config. */
struct place {
    const char *origin;
    const char *owner; /* the name of the server or provider around it, or "" */
    const char *name;  /* its member's; in an array, the flag before it if there is one */
    const char *url;   /* where the agent sends it, or NULL */
    bool is_provider;  /* that URL is a model provider's */
    bool is_header;
    bool may_be_token;
    bool names_variable;
};

bool masker_withholds(struct masker *masker, const char *name)
{
    if (masker->settings->lend_logins)
        return false;
    if (!strvec_lists(&masker->withheld, name))
        vec_push(&masker->withheld, xstrdup(name));
    return true;
}

static bool withholds_at(struct masker *masker, const struct place *place, const char *name)
{
    AUTO_FREE char *text = xasprintf("%s%s%s in %s", name, *place->owner ? " of " : "",
                                     place->owner, path_basename(place->origin));

    return masker_withholds(masker, text);
}

static void add_use(const struct masker *masker, struct credential *credential,
                    const struct place *place)
{
    const char *header = place->is_header ? place->name : NULL;

    if (place->is_provider && masker->add_provider_uses)
        masker->add_provider_uses(masker->spec, place->url, header, credential);
    else
        credential_add_use_under(credential, place->url, header);
}

/* What the sandbox gets for a secret; NULL if that is the secret itself. */
static const char *stand_in(struct masker *masker, const struct place *place, const char *name,
                            const char *secret)
{
    struct credential_vec *credentials = &masker->spec->credentials;
    struct credential *credential = vec_scan_by(credentials, secret, secret);
    const struct credential *named = vec_scan_by(credentials, name, name);
    bool has_use = credential && credential->uses.count > 0;
    struct url url;

    if (place->url && url_parse(place->url, &url)) {
        credential = credentials_add(credentials, name, secret);
        if (place->is_header || !has_use)
            add_use(masker, credential, place);
        return credential->placeholder;
    }
    if (has_use)
        return credential->placeholder;
    /* The user has given --secret for a variable of this name. */
    if (named && strcmp(env_find(&masker->spec->env, name) ?: "", named->placeholder) == 0 &&
        named->uses.count > 0)
        return named->placeholder;
    return withholds_at(masker, place, name)
               ? credentials_add(credentials, name, secret)->placeholder
               : NULL;
}

/* Gives the sandbox a variable that the config refers to, unless the user has done so. */
static void pass_variable(struct masker *masker, const struct place *place, const char *name)
{
    const char *inside = env_find(&masker->spec->env, name);
    struct credential *given =
        inside ? vec_scan_by(&masker->spec->credentials, placeholder, inside) : NULL;
    const char *value = env_get(name) ?: json_string_at(masker->variables, name);

    if (given && place->url)
        add_use(masker, given, place);
    if (inside || !value)
        return;
    struct text_range span =
        find_secret(is_secret_name(name) ? name : place->name, value, true, &masker->known);
    AUTO_FREE char *secret = xstrndup(value + span.start, span.length);
    const char *placeholder = *secret ? stand_in(masker, place, name, secret) : NULL;
    AUTO_FREE char *entry = xasprintf("%s=%.*s%s%s", name, (int)span.start, value,
                                      placeholder ?: secret, value + span.start + span.length);
    spec_put_env(masker->spec, entry);
}

static void pass_references(struct masker *masker, const struct place *place, const char *text)
{
    for (;;) {
        AUTO_FREE char *name = NULL;
        struct text_range span = find_reference(text, &name);
        if (span.length == 0)
            return;
        pass_variable(masker, place, name);
        text += span.start + span.length;
    }
}

static void mask_string(struct masker *masker, json_t *value, const struct place *place)
{
    AUTO_FREE char *text = xstrdup(json_string_value(value));

    if (vec_scan_by(&masker->spec->credentials, placeholder, text))
        return;
    if (place->names_variable) {
        pass_variable(masker, place, text);
        return;
    }
    if (place->may_be_token || is_secret_name(place->name))
        pass_references(masker, place, text);
    for (;;) {
        struct text_range span =
            find_secret(place->name, text, place->may_be_token, &masker->known);
        AUTO_FREE char *secret = xstrndup(text + span.start, span.length);
        const char *placeholder = *secret && !strstr(secret, PLACEHOLDER_MARK)
                                      ? stand_in(masker, place, place->name, secret)
                                      : NULL;
        if (!placeholder)
            break;
        AUTO_FREE char *before = text;
        text = xasprintf("%.*s%s%s", (int)span.start, before, placeholder,
                         before + span.start + span.length);
        /* The placeholder of a JWT does not show its mark, and would be found again. */
        if (!strstr(placeholder, PLACEHOLDER_MARK))
            break;
    }
    json_string_set(value, text);
}

static const char *url_of(const json_t *object)
{
    for (size_t i = 0; i < LENGTH(URLS); i++) {
        if (json_string_at(object, URLS[i]))
            return json_string_at(object, URLS[i]);
    }
    return NULL;
}

/* Fills in the user's variables, and the default of ${NAME:-DEFAULT}. */
static char *expand_variables(const char *text)
{
    struct buf expanded = {0};

    for (;;) {
        AUTO_FREE char *name = NULL;
        struct text_range span = find_reference(text, &name);
        if (span.length == 0)
            break;
        const char *fallback = memmem(text + span.start, span.length, ":-", 2);
        buf_add(&expanded, text, span.start);
        text += span.start + span.length;
        if (env_get(name) || !fallback)
            buf_add_string(&expanded, env_get(name) ?: "");
        else
            buf_add(&expanded, fallback + 2, (size_t)(text - 1 - (fallback + 2)));
    }
    buf_add_string(&expanded, text);
    return buf_take(&expanded);
}

/* A helper is a command line, or an object that has one. */
static bool is_helper(const struct masker *masker, const char *name, const json_t *value)
{
    if (!masker->helpers || !(json_is_string(value) || json_object_get(value, "command")))
        return false;
    VEC_EACH (const char *, pattern, masker->helpers) {
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    }
    return false;
}

static void note_helper_files(struct masker *masker, const json_t *helper)
{
    AUTO_FREE char *text = allocated(json_dumps(helper, JSON_ENCODE_ANY));

    for (char *rest = text, *word; (word = strsep(&rest, " \"'\\;|<()"));) {
        AUTO_FREE char *expanded = expand_variables(word);
        AUTO_FREE char *path = user_expand(expanded);
        char *real = *path == '/' ? realpath(path, NULL) : NULL;
        if (real)
            vec_push(&masker->helper_files, real);
    }
}

static void mask_value(struct masker *masker, json_t *value, const struct place *place);

static void mask_object(struct masker *masker, json_t *object, const struct place *outer)
{
    bool is_map = outer->is_header || outer->may_be_token;
    AUTO_FREE char *url = url_of(object) && !is_map ? expand_variables(url_of(object)) : NULL;
    AUTO_OWNED struct strvec dropped = {0};

    JSON_EACH_KEY (name, object) {
        struct place place = *outer;
        place.name = name;
        if (!is_map) {
            place.owner = outer->name;
            place.is_header = IS_ONE_OF(name, HEADERS);
            place.url = place.is_header || IS_ONE_OF(name, KEYS_OF_URL) ? url : NULL;
            place.is_provider =
                json_object_get(object, "base_url") || json_object_get(object, "baseURL");
            place.may_be_token =
                place.is_header || IS_ONE_OF(name, PASSED_ON) || IS_ONE_OF(name, URLS);
            place.names_variable = IS_ONE_OF(name, VARIABLE_NAMES);
        }
        if (is_helper(masker, name, json_object_get(object, name)) &&
            withholds_at(masker, &place, name)) {
            note_helper_files(masker, json_object_get(object, name));
            vec_push(&dropped, xstrdup(name));
        } else {
            mask_value(masker, json_object_get(object, name), &place);
        }
    }
    VEC_EACH (const char *, name, &dropped)
        json_object_del(object, name);
}

static void mask_value(struct masker *masker, json_t *value, const struct place *place)
{
    if (json_is_string(value))
        mask_string(masker, value, place);
    if (json_is_object(value))
        mask_object(masker, value, place);
    JSON_EACH (item, value) {
        const char *before = json_string_value(json_array_get(value, item_at - 1)) ?: "";
        struct place inner = *place;
        if (*before == '-' && !strchr(before, '='))
            inner.name = before;
        mask_value(masker, item, &inner);
    }
}

void mask_known(const struct credential_vec *credentials, json_t *value)
{
    if (json_is_string(value)) {
        AUTO_FREE char *masked = credentials_mask(credentials, json_string_value(value));
        json_string_set(value, masked);
    }
    JSON_EACH (item, value)
        mask_known(credentials, item);
    JSON_EACH_KEY (name, value)
        mask_known(credentials, json_object_get(value, name));
}

void mask_config(struct masker *masker, json_t *config, const char *origin)
{
    masker->known.lines = &masker->settings->hide_content;
    mask_value(masker, config, &(struct place){origin, "", .name = ""});
    mask_known(&masker->spec->credentials, config);
}

char *mask_text(struct masker *masker, enum config_format format, const char *text,
                const char *origin)
{
    json_error_t error;
    AUTO_JSON json_t *config = config_parse(format, text, &error);

    if (!config) {
        log_warning("%s:%d is malformed, so gym cannot take the keys out of the file, and leaves "
                    "it out; correct that line",
                    origin, error.line);
        return NULL;
    }
    AUTO_JSON json_t *original = allocated(json_deep_copy(config));
    mask_config(masker, config, origin);
    AUTO_FREE char *known_masked = credentials_mask(&masker->spec->credentials, text);
    bool is_clean = json_equal(config, original) && strcmp(known_masked, text) == 0 &&
                    find_secret("", text, false, &masker->known).length == 0;
    return is_clean ? xstrdup(text) : config_format(format, config);
}

void masker_report(const struct masker *masker)
{
    AUTO_BUF struct buf list = {0};

    VEC_EACH (const char *, name, &masker->withheld)
        buf_printf(&list, "\n  %s", name);
    if (list.length > 0)
        log_warning(
            "gym cannot use these credentials from outside the sandbox, so the agent does "
            "without them:%s\nFor a token that goes to one host, export it and add --secret "
            "NAME=HOST. --lend-logins lets the sandbox read them all.",
            list.data);
}

void masker_clear(struct masker *masker)
{
    regexes_clear(&masker->known);
    vec_free_items(&masker->withheld);
    vec_free_items(&masker->helper_files);
}
