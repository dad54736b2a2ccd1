#include "run/keys/request_check.h"

#include "lib/alloc.h"
#include "lib/base64.h"
#include "lib/str.h"

#include <fnmatch.h>

#define FOREIGN "it has a credential that gym did not give the sandbox for this host"
#define WRONG_PATH "the credential for this host does not cover this method and path"

static const char *const CREDENTIAL_HEADERS[] = {
    "Authorization", "X-Api-Key",    "Api-Key",        "ApiKey",    "X-Goog-Api-Key",
    "Private-Token", "X-Auth-Token", "X-Access-Token", "Job-Token", "X-Amz-Security-Token",
};

static const char *const CREDENTIAL_PARAMETERS[] = {
    "key",          "$key",        "api_key",       "api-key",          "apikey",
    "access_token", "oauth_token", "private_token", "subscription-key", "X-Amz-Credential",
};

/*
 * A cookie can be a login to another account. An override would get around the check of the method.
 * The rest describe the connection to the key proxy, which frames and decodes bodies anew.
 */
static const char *const DROPPED_HEADERS[] = {
    "Cookie",         "X-HTTP-Method-Override", "X-HTTP-Method",   "X-Method-Override",
    "X-Original-URL", "X-Rewrite-URL",          "Accept-Encoding", "Content-Length",
    "Expect",         "Transfer-Encoding",
};

#define IS_AMONG(name, array) is_among(name, array, LENGTH(array))

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

struct request_checker {
    const struct credential_vec *credentials;
    const struct key_route *route;
    char *request_line; /* "METHOD /PATH", decoded; NULL if servers could read it in two ways */
};

bool credentials_cover(const struct credential_vec *credentials, const struct endpoint *endpoint)
{
    VEC_EACH (const struct credential *, credential, credentials) {
        VEC_EACH (const struct credential_use *, use, &credential->uses) {
            if (endpoint_same(&use->endpoint, endpoint))
                return true;
        }
    }
    return false;
}

static bool is_on_route(const struct credential_use *use, const struct key_route *route)
{
    return endpoint_same(&use->endpoint, &route->endpoint) &&
           (use->scheme == SCHEME_EITHER || (use->scheme == SCHEME_HTTPS) == route->is_secure);
}

static bool covers_request(const struct credential_use *use, const char *request_line)
{
    VEC_EACH (const char *, pattern, &use->requests) {
        if (request_line && fnmatch(pattern, request_line, 0) == 0)
            return true;
    }
    return use->requests.count == 0;
}

static bool takes_header(const struct credential_use *use, const char *name)
{
    return use->header ? strcasecmp(use->header, name) == 0 : IS_AMONG(name, CREDENTIAL_HEADERS);
}

static char *decoded_request_line(const struct http_request *request)
{
    AUTO_BUF struct buf path = {0};

    buf_add_string(&path, "");
    buf_add_percent_decoded(&path, request->path, strchrnul(request->path, '?'));
    if (strlen(path.data) != path.length || strpbrk(path.data, "\\;?#%") ||
        strstr(path.data, "/..") || strstr(path.data, "/./") || strstr(path.data, "//"))
        return NULL;
    return xasprintf("%s %s", request->method, path.data);
}

static bool query_has_credential(const char *path)
{
    for (const char *at = strchr(path, '?'); at; at = strpbrk(at + 1, "&;?")) {
        AUTO_BUF struct buf name = {0};
        buf_add_percent_decoded(&name, at + 1, at + 1 + strcspn(at + 1, "=&;"));
        if (name.length > 0 && IS_AMONG(name.data, CREDENTIAL_PARAMETERS))
            return true;
    }
    return false;
}

/* A value is a token alone, or follows a scheme such as "Bearer". */
static const char *token_of(const char *value)
{
    const char *space = strchr(value, ' ');

    return space ? space + strspn(space, " ") : value;
}

static bool is_basic(const char *value)
{
    return strncasecmp(value, "Basic ", strlen("Basic ")) == 0;
}

/* git sends a token as the password of Basic, and some APIs take it as the user. */
static char *basic_login_with(const char *value, const char *placeholder, const char *secret)
{
    AUTO_FREE char *login = is_basic(value) ? base64_decode(token_of(value)) : NULL;
    char *password = login;
    const char *user = strsep(&password, ":");

    if (password && strcmp(password, placeholder) == 0)
        return xasprintf("%s:%s", user, secret);
    if (password && user && strcmp(user, placeholder) == 0)
        return xasprintf("%s:%s", secret, password);
    return NULL;
}

static bool holds_placeholder(const char *value, const char *placeholder)
{
    AUTO_FREE char *login = basic_login_with(value, placeholder, "");

    return login || strcmp(token_of(value), placeholder) == 0;
}

char *placeholder_header_fill(const struct placeholder_header *header, const char *secret)
{
    const char *value = header->value;
    AUTO_FREE char *login = basic_login_with(value, header->credential->placeholder, secret);
    AUTO_FREE char *encoded = login ? base64_encode(login) : NULL;

    return xasprintf("%.*s%s", (int)(token_of(value) - value), value, encoded ?: secret);
}

/* Adds the header to one of the lists of `checked`. Returns why the request is refused, or NULL. */
static const char *check_header(const struct request_checker *checker, const char *name,
                                const char *value, struct checked_request *checked)
{
    const char *refusal = IS_AMONG(name, CREDENTIAL_HEADERS) ? FOREIGN : NULL;
    bool is_own = false;

    VEC_EACH (const struct credential *, credential, checker->credentials) {
        VEC_EACH (const struct credential_use *, use, &credential->uses) {
            if (!is_on_route(use, checker->route) || !takes_header(use, name))
                continue;
            refusal = FOREIGN;
            if (!holds_placeholder(value, credential->placeholder))
                continue;
            is_own = true;
            if (!covers_request(use, checker->request_line))
                continue;
            vec_push(&checked->placeholders,
                     NEW(struct placeholder_header, credential, xstrdup(name), xstrdup(value)));
            return NULL;
        }
    }
    /* Some clients send the header of a key that they do not have, with nothing in it. */
    if (refusal && *value)
        return is_own ? WRONG_PATH : refusal;
    if (!IS_AMONG(name, DROPPED_HEADERS))
        vec_push(&checked->headers, xasprintf("%s: %s", name, value));
    return NULL;
}

static const char *check_headers(const struct request_checker *checker,
                                 const struct http_request *request,
                                 struct checked_request *checked)
{
    AUTO_FREE char *lines = xstrdup(request->headers.data ?: "");

    for (char *rest = lines; *rest; rest++) {
        char *value = strsep(&rest, "\r");
        const char *name = strsep(&value, ":");
        const char *refusal = check_header(checker, name, value + 1, checked);
        if (refusal)
            return refusal;
    }
    return NULL;
}

static bool any_use_covers(const struct request_checker *checker)
{
    VEC_EACH (const struct credential *, credential, checker->credentials) {
        VEC_EACH (const struct credential_use *, use, &credential->uses) {
            if (is_on_route(use, checker->route) && covers_request(use, checker->request_line))
                return true;
        }
    }
    return false;
}

static bool names_route(const struct http_request *request, const struct key_route *route)
{
    struct endpoint named = request->target;

    named.port = named.port ?: route->is_secure ? HTTPS_PORT : HTTP_PORT;
    return endpoint_same(&named, &route->endpoint);
}

static const char *find_refusal(const struct request_checker *checker,
                                const struct http_request *request, struct checked_request *checked)
{
    if (!names_route(request, checker->route))
        return "its Host header names another host than its connection";
    if (strcasecmp(request->method, "TRACE") == 0)
        return "the answer to TRACE would quote the credential";
    if (query_has_credential(request->path))
        return "it has a credential in its URL, and gym puts one only in a header";
    const char *refusal = check_headers(checker, request, checked);
    if (refusal || checked->placeholders.count > 0 || checker->route->is_allowed)
        return refusal;
    return any_use_covers(checker) ? NULL : WRONG_PATH;
}

void request_check(const struct credential_vec *credentials, const struct key_route *route,
                   const struct http_request *request, struct checked_request *checked)
{
    AUTO_FREE char *request_line = decoded_request_line(request);
    const struct request_checker checker = {credentials, route, request_line};

    checked->refusal = find_refusal(&checker, request, checked);
}

void checked_request_clear(struct checked_request *checked)
{
    VEC_EACH (struct placeholder_header *, header, &checked->placeholders) {
        free(header->name);
        free(header->value);
    }
    vec_free_items(&checked->placeholders);
    vec_free_items(&checked->headers);
}
