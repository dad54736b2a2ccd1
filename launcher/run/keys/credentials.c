#include "run/keys/credentials.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/random.h"
#include "lib/str.h"
#include "run/keys/jwt.h"

#include <assert.h>
#include <time.h>

enum {
    RANDOM_BYTES = 24,
    MIN_DISTINCTIVE_LENGTH = 12,
    TEN_YEARS = 10 * 365 * 24 * 60 * 60,
};

/* Programs tell kinds of keys apart by these, which are no part of the secret. The longest first.
 */
static const char *const PREFIXES[] = {
    "sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-or-v1-", "sk-",
    "github_pat_",   "ghp_",          "gho_",    "ghu_",     "ghs_",      "glpat-",
    "npm_",          "AIza",          "hf_",     "xai-",     "gsk_",
};

static char *make_placeholder(const char *secret)
{
    AUTO_JSON json_t *claims = jwt_claims(secret);
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *digits = random_hex(RANDOM_BYTES);

    for (size_t i = 0; i < LENGTH(PREFIXES) && text.length == 0; i++) {
        if (starts_with(secret, PREFIXES[i]))
            buf_add_string(&text, PREFIXES[i]);
    }
    buf_add_string(&text, PLACEHOLDER_MARK);
    buf_add_string(&text, digits);
    if (!claims)
        return buf_take(&text);
    json_set_count(claims, "exp", (uint64_t)time(NULL) + TEN_YEARS);
    return jwt_rebuild(secret, claims, text.data);
}

struct credential *credentials_add(struct credential_vec *credentials, const char *name,
                                   const char *secret)
{
    struct credential *credential = vec_scan_by(credentials, secret, secret);

    if (credential)
        return credential;
    credential = NEW(struct credential, xstrdup(name), xstrdup(secret),
                     .placeholder = make_placeholder(secret));
    vec_push(credentials, credential);
    return credential;
}

struct credential_use *credential_add_use(struct credential *credential, const char *url,
                                          const char *header, const struct strvec *requests)
{
    struct url parsed;

    if (!url_parse(url, &parsed))
        return NULL;
    struct credential_use *use =
        NEW(struct credential_use, parsed.endpoint, parsed.secure ? SCHEME_HTTPS : SCHEME_HTTP,
            .header = header ? xstrdup(header) : NULL);
    if (requests)
        strvec_push_copies(&use->requests, requests);
    vec_push(&credential->uses, use);
    return use;
}

/* The protocols of MCP and of the providers add to a URL's path, or change its last part. */
struct credential_use *credential_add_use_under(struct credential *credential, const char *url,
                                                const char *header)
{
    AUTO_OWNED struct strvec requests = {0};
    struct url parsed;

    if (!url_parse(url, &parsed))
        return NULL;
    AUTO_FREE char *path = xstrndup(parsed.path, strcspn(parsed.path, "?#*[%$\\{"));
    if (ends_with(path, "/sse"))
        path[strlen(path) - strlen("sse")] = '\0';
    int length = (int)strlen(path) - ends_with(path, "/");
    vec_push(&requests, xasprintf("* %.*s", length, path));
    vec_push(&requests, xasprintf("* %.*s/*", length, path));
    return credential_add_use(credential, url, header, &requests);
}

bool secret_is_distinctive(const char *secret)
{
    return strlen(secret) >= MIN_DISTINCTIVE_LENGTH;
}

/* The longest wins, because one secret may begin with another. */
static const struct credential *find_secret_at(const struct credential_vec *credentials,
                                               const char *text)
{
    const struct credential *found = NULL;

    VEC_EACH (const struct credential *, credential, credentials) {
        if (*text == *credential->secret && starts_with(text, credential->secret) &&
            secret_is_distinctive(credential->secret) &&
            (!found || strlen(credential->secret) > strlen(found->secret)))
            found = credential;
    }
    return found;
}

char *credentials_mask(const struct credential_vec *credentials, const char *text)
{
    struct buf masked = {0};
    bool has_any = false;

    /* Most texts have none, and this search is much the faster. */
    VEC_EACH (const struct credential *, credential, credentials)
        has_any |= strstr(text, credential->secret) != NULL;
    if (!has_any)
        return xstrdup(text);
    while (*text) {
        const struct credential *credential = find_secret_at(credentials, text);
        if (credential)
            buf_add_string(&masked, credential->placeholder);
        else
            buf_add_char(&masked, *text);
        text += credential ? strlen(credential->secret) : 1;
    }
    return buf_take(&masked);
}

void credential_clear_uses(struct credential *credential)
{
    VEC_EACH (struct credential_use *, use, &credential->uses) {
        free(use->header);
        vec_free_items(&use->requests);
    }
    vec_free_items(&credential->uses);
}

void credential_free(struct credential *credential)
{
    credential_clear_uses(credential);
    json_decref(credential->login);
    free(credential->name);
    free(credential->secret);
    free(credential->placeholder);
    free(credential);
}

void credentials_clear(struct credential_vec *credentials)
{
    VEC_EACH (struct credential *, credential, credentials)
        credential_free(credential);
    vec_clear(credentials);
}

static json_t *use_to_json(const struct credential_use *use)
{
    json_t *requests = allocated(json_array());
    json_t *object = allocated(json_pack("{ss si so}", "host", endpoint_format(&use->endpoint).text,
                                         "scheme", (int)use->scheme, "requests", requests));

    if (use->header)
        json_set_text(object, "header", use->header);
    VEC_EACH (const char *, request, &use->requests) {
        json_t *item = allocated(json_object());
        json_set_text(item, "pattern", request);
        json_array_append_new(requests, item);
    }
    return object;
}

json_t *credentials_to_json(const struct credential_vec *credentials)
{
    json_t *array = allocated(json_array());

    VEC_EACH (const struct credential *, credential, credentials) {
        json_t *uses = allocated(json_array());
        json_t *object = allocated(json_pack("{so sO*}", "uses", uses, "login", credential->login));
        json_set_text(object, "name", credential->name);
        json_set_text(object, "secret", credential->secret);
        json_set_text(object, "placeholder", credential->placeholder);
        VEC_EACH (const struct credential_use *, use, &credential->uses)
            json_array_append_new(uses, use_to_json(use));
        json_array_append_new(array, object);
    }
    return array;
}

static char *text_at(const json_t *object, const char *key)
{
    return json_get_text(object, key) ?: xstrdup("");
}

static struct credential_use *use_from_json(const json_t *object)
{
    struct credential_use *use =
        NEW(struct credential_use, .scheme = (enum scheme)json_get_count(object, "scheme"),
            .header = json_get_text(object, "header"));

    endpoint_parse(json_string_at(object, "host") ?: "", &use->endpoint);
    JSON_EACH (item, json_object_get(object, "requests"))
        vec_push(&use->requests, text_at(item, "pattern"));
    return use;
}

void credentials_from_json(const json_t *array, struct credential_vec *credentials)
{
    JSON_EACH (object, array) {
        struct credential *credential =
            NEW(struct credential, text_at(object, "name"), text_at(object, "secret"),
                text_at(object, "placeholder"),
                .login = json_deep_copy(json_object_get(object, "login")));
        JSON_EACH (use, json_object_get(object, "uses"))
            vec_push(&credential->uses, use_from_json(use));
        vec_push(credentials, credential);
    }
}
