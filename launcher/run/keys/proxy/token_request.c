#include "run/keys/proxy/token_request.h"

#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/log.h"
#include "lib/str.h"
#include "run/keys/proxy/server_connection.h"

enum {
    TIMEOUT_S = 60,
    MAX_ANSWER_SIZE = 1 << 20,
    HTTP_OK = 200,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERROR = 500,
};

struct json_answer {
    CURLcode code;
    long status;
    curl_off_t sent; /* bytes of the request's body */
    json_t *value;   /* or NULL */
};

static size_t collect(char *bytes, size_t size, size_t count, void *answer)
{
    buf_add(answer, bytes, size * count);
    return ((struct buf *)answer)->length > MAX_ANSWER_SIZE ? 0 : size * count;
}

static bool wants_json(const json_t *login)
{
    return strcmp(json_string_at(login, "encoding") ?: "", "json") == 0;
}

static char *format_request(const json_t *login, const char *refresh)
{
    AUTO_JSON json_t *fields = allocated(
        json_pack("{ss ss ss* ss* ss* ss*}", "grant_type", "refresh_token", "refresh_token",
                  refresh, "client_id", json_string_at(login, "client_id"), "client_secret",
                  json_string_at(login, "client_secret"), "scope", json_string_at(login, "scope"),
                  "resource", json_string_at(login, "resource")));
    struct buf form = {0};

    if (wants_json(login))
        return allocated(json_dumps(fields, JSON_COMPACT));
    JSON_EACH_KEY (name, fields) {
        char *value = allocated(curl_easy_escape(NULL, json_string_at(fields, name), 0));
        buf_printf(&form, "%s%s=%s", form.length > 0 ? "&" : "", name, value);
        curl_free(value);
    }
    return buf_take(&form);
}

/* Without a `body` it is a GET. The caller releases the value. */
static struct json_answer ask(const char *url_text, const char *body, bool is_json)
{
    struct json_answer answer = {.code = CURLE_URL_MALFORMAT};
    AUTO_BUF struct buf text = {0};
    struct url url;

    if (!url_parse(url_text, &url))
        return answer;
    AUTO_SERVER_CONNECTION CURL *handle =
        server_connection_take(url_text, &url.endpoint, url.secure);
    struct curl_slist *headers = curl_slist_append(NULL, "Accept: application/json");
    if (is_json)
        headers = curl_slist_append(headers, "Content-Type: application/json");
    if (body) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body);
        /* libcurl would send the token again if a connection that it had reused broke. */
        curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, 1L);
    }
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "gym/" GYM_VERSION);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &text);
    answer.code = curl_easy_perform(handle);
    curl_slist_free_all(headers);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &answer.status);
    curl_easy_getinfo(handle, CURLINFO_SIZE_UPLOAD_T, &answer.sent);
    answer.value = json_loadb(text.data ?: "", text.length, 0, NULL);
    return answer;
}

/*
 * The text at `key`, or the first of an array there, in the well-known document `name` of the URL
 * `about`. Servers put that before their path, after it, or in its place.
 */
static char *find_well_known(const char *about, const char *name, const char *key)
{
    AUTO_OWNED struct strvec places = {0};
    struct url url;

    if (!url_parse(about, &url))
        return NULL;
    int origin = (int)(url.path - about);
    int path = (int)strcspn(url.path, "?#");
    path -= path > 0 && url.path[path - 1] == '/';
    if (path > 0) {
        vec_push(&places,
                 xasprintf("%.*s/.well-known/%s%.*s", origin, about, name, path, url.path));
        vec_push(&places, xasprintf("%.*s/.well-known/%s", origin + path, about, name));
    }
    vec_push(&places, xasprintf("%.*s/.well-known/%s", origin, about, name));
    VEC_EACH (const char *, place, &places) {
        struct json_answer answer = ask(place, NULL, false);
        AUTO_JSON json_t *document = answer.value;
        const json_t *value = json_object_get(document, key);
        const char *found = json_string_value(json_array_get(value, 0) ?: value);
        if (answer.status == HTTP_OK && found)
            return xstrdup(found);
    }
    return NULL;
}

/* This follows MCP's rules of authorization, whose default is /token on the server itself. */
static char *discover_token_url(const json_t *login)
{
    const char *server = json_string_at(login, "server_url") ?: "";
    struct url url;

    if (!url_parse(server, &url))
        return NULL;
    AUTO_FREE char *origin = xstrndup(server, (size_t)(url.path - server));
    AUTO_FREE char *issuer =
        json_get_text(login, "issuer")
            ?: find_well_known(server, "oauth-protected-resource", "authorization_servers");
    char *found = find_well_known(issuer ?: origin, "oauth-authorization-server", "token_endpoint");
    found = found ?: find_well_known(issuer ?: origin, "openid-configuration", "token_endpoint");
    return found || issuer ? found : xasprintf("%s/token", origin);
}

/* The answer's text is never shown, because it may quote a token. */
enum refresh_status token_request(const json_t *login, const char *refresh, json_t **tokens)
{
    AUTO_FREE char *text = json_get_text(login, "token_url") ?: discover_token_url(login);
    AUTO_FREE char *request = format_request(login, refresh);
    struct url url;

    if (!text || !url_parse(text, &url))
        return fail(REFRESH_FAILED, "its server does not say where tokens are renewed");
    const char *host = url.endpoint.host;
    if (!url.secure && !host_is_loopback(host) &&
        starts_with(json_string_at(login, "server_url") ?: "", "https:"))
        return fail(REFRESH_FAILED, "%s would get the refresh token without TLS", host);
    struct json_answer answer = ask(text, request, wants_json(login));
    *tokens = answer.value;
    if (answer.status == HTTP_OK &&
        json_string_length(json_object_get(*tokens, "access_token")) > 0)
        return REFRESH_DONE;
    if (answer.code != CURLE_OK)
        return fail(answer.sent > 0 ? REFRESH_FINAL : REFRESH_FAILED, "%s did not answer: %s", host,
                    curl_easy_strerror(answer.code));
    if (answer.status == HTTP_TOO_MANY_REQUESTS || answer.status >= HTTP_SERVER_ERROR)
        return fail(REFRESH_FAILED, "%s answered %ld", host, answer.status);
    return fail(REFRESH_FINAL, "%s answered %ld; log in again outside gym", host, answer.status);
}
