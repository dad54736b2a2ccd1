/* The logins that the sandbox gets, with placeholders, in the form that its opencode reads. */
#include "lib/alloc.h"
#include "lib/str.h"
#include "run/agent/config/secret_text.h"
#include "run/agent/opencode/providers.h"

#include <time.h>

/* So far off that opencode never tries to renew a placeholder. */
#define LIFETIME_S (10 * 365 * 24 * 60 * 60)
#define UNUSED_TOKEN PLACEHOLDER_MARK "unused"

/* A plugin may keep any secret in a login, so only these members are copied. */
static const char *const PLAIN_MEMBERS[] = {"type", "methodID", "accountId", "enterpriseUrl",
                                            "serverUrl"};

static void give(struct user_setup *setup, const struct login *login, json_t *value)
{
    json_array_append_new(setup->given_logins,
                          json_pack("{ss so ss* sb}", "id", login->id, "value", value, "label",
                                    login->label, "mcp", login->is_mcp));
}

void give_login(struct user_setup *setup, const struct login *login)
{
    give(setup, login, json_deep_copy(login->value));
}

static json_t *plain_metadata(json_t *metadata)
{
    json_t *plain = allocated(json_object());
    const char *client_id = text_at(json_object_get(metadata, "client"), "client_id");

    JSON_EACH_KEY (name, metadata) {
        json_t *value = json_object_get(metadata, name);
        if (!json_is_object(value) && !is_secret_name(name) && !strcasestr(name, "access") &&
            !strcasestr(name, "refresh"))
            json_object_set(plain, name, value);
    }
    if (client_id)
        json_object_set_new(plain, "client", json_pack("{ss}", "client_id", client_id));
    return plain;
}

static json_t *plain_copy(const struct login *login)
{
    json_t *copy = allocated(json_object());
    json_t *metadata = json_object_get(login->value, "metadata");
    const char *client_id = text_at(json_object_get(login->value, "clientInfo"), "clientId");

    for (size_t i = 0; i < LENGTH(PLAIN_MEMBERS); i++)
        json_object_set(copy, PLAIN_MEMBERS[i], json_object_get(login->value, PLAIN_MEMBERS[i]));
    if (metadata)
        json_object_set_new(copy, "metadata", plain_metadata(metadata));
    if (client_id)
        json_object_set_new(copy, "clientInfo", json_pack("{ss}", "clientId", client_id));
    return copy;
}

static void set_tokens(json_t *value, const struct login *login, const json_t *place,
                       const char *placeholder)
{
    json_int_t end = time(NULL) + LIFETIME_S;
    bool is_renewable = strcmp(json_string_at(place, "access"), "refresh") != 0;

    if (login_tokens_object(login) != login->value) {
        json_object_set_new(value, "tokens",
                            json_pack("{ss sI}", "accessToken", placeholder, "expiresAt", end));
        return;
    }
    json_set_text(value, "access", placeholder);
    json_set_text(value, "refresh", login->is_mcp ? "" : is_renewable ? UNUSED_TOKEN : placeholder);
    json_object_set_new(value, "expires", json_integer(end * 1000));
}

struct credential *give_masked_login(struct user_setup *setup, const struct login *login,
                                     json_t *place)
{
    const json_t *tokens = login_tokens_object(login);
    const char *secret = !place ? text_at(tokens, "key")
                                : text_at(tokens, json_string_at(place, "access"))
                                      ?: text_at(tokens, json_string_at(place, "refresh"));

    if (!secret)
        return NULL;
    struct credential *credential =
        credentials_add(&setup->masker.spec->credentials, login->id, secret);
    json_t *value = plain_copy(login);
    if (json_object_get(place, "file") && !credential->login)
        credential->login = json_incref(place);
    if (place)
        set_tokens(value, login, place, credential->placeholder);
    else
        json_set_text(value, "key", credential->placeholder);
    give(setup, login, value);
    return credential;
}

bool mcp_server_is_enabled(const json_t *server)
{
    return !json_is_false(json_object_get(server, "enabled")) &&
           !json_is_true(json_object_get(server, "disabled"));
}

/* The config's entry for the server at `url`, or NULL. */
static const json_t *server_at(const struct user_setup *setup, const char *url)
{
    json_t *servers = json_object_get(setup->config, "mcp");

    JSON_EACH_KEY (name, servers) {
        if (strcmp(text_at(json_object_get(servers, name), "url") ?: "", url) == 0)
            return json_object_get(servers, name);
    }
    return NULL;
}

/* The user may have registered a client themselves. Otherwise opencode has, with the login. */
static void describe_client(const json_t *server, const struct login *login, json_t *place)
{
    const json_t *holders[] = {
        json_object_get(server, "oauth"), json_object_get(login->value, "clientInfo"),
        json_object_get(json_object_get(login->value, "metadata"), "client")};

    for (size_t i = 0; i < LENGTH(holders); i++) {
        const char *id = text_at(holders[i], "clientId") ?: text_at(holders[i], "client_id");
        const char *secret =
            text_at(holders[i], "clientSecret") ?: text_at(holders[i], "client_secret");
        if (!id)
            continue;
        json_set_text(place, "client_id", id);
        if (secret)
            json_set_text(place, "client_secret", secret);
        return;
    }
}

static void add_mcp_login(struct user_setup *setup, const struct login *login)
{
    const json_t *metadata = json_object_get(login->value, "metadata");
    const char *url = text_at(login->value, "serverUrl") ?: text_at(metadata, "serverUrl") ?: "";
    const json_t *server = server_at(setup, url);
    AUTO_JSON json_t *place = allocated(json_copy(login->place));
    struct url parsed;

    if (!url_parse(url, &parsed) || !mcp_server_is_enabled(server))
        return;
    json_set_text(place, "server_url", url);
    json_set_text(place, "resource", url);
    json_object_set(place, "issuer", json_object_get(metadata, "issuer"));
    describe_client(server, login, place);
    struct credential *credential = give_masked_login(setup, login, place);
    /* A server that only a project names must be allowed by the user. */
    if (credential)
        credential_add_use_under(credential, url, "Authorization")->needs_allowing = !server;
}

void mcp_servers_add(struct user_setup *setup)
{
    json_t *servers = json_object_get(setup->config, "mcp");

    VEC_EACH (const struct login *, login, &setup->logins) {
        if (login->is_mcp)
            add_mcp_login(setup, login);
    }
    JSON_EACH_KEY (name, servers) {
        const json_t *server = json_object_get(servers, name);
        if (text_at(server, "url") && mcp_server_is_enabled(server))
            provider_allow(setup->masker.spec,
                           &(struct provider){name, .url = text_at(server, "url")});
    }
}

char *given_logins_file(const struct user_setup *setup, bool of_mcp_servers)
{
    AUTO_JSON json_t *file = allocated(json_object());

    JSON_EACH (login, setup->given_logins) {
        if (json_is_true(json_object_get(login, "mcp")) == of_mcp_servers)
            json_object_set(file, json_string_at(login, "id"), json_object_get(login, "value"));
    }
    return allocated(json_dumps(file, JSON_INDENT(2)));
}

/* Changes a login of auth.json as opencode 2 does when it imports that. */
static void to_new_form(json_t *value, const char *id)
{
    static const char *const with_device[] = {"github-copilot", "opencode", "xai"};
    const char *method = IS_ONE_OF(id, with_device) ? "device" : "oauth";

    if (strcmp(json_string_at(value, "type") ?: "", "oauth") != 0) {
        json_set_text(value, "type", "key");
        json_object_set(value, "key", json_object_get(value, "token"));
        return;
    }
    json_set_text(value, "methodID", strcmp(id, "openai") == 0 ? "chatgpt-browser" : method);
    json_object_set_new(value, "metadata",
                        json_pack("{ss* ss*}", "accountID", text_at(value, "accountId"),
                                  "enterpriseUrl", text_at(value, "enterpriseUrl")));
}

json_t *given_logins_rows(const struct user_setup *setup)
{
    json_t *rows = allocated(json_deep_copy(setup->given_logins));

    JSON_EACH (row, rows) {
        AUTO_FREE char *id = xasprintf("cred_gym%zu", row_at);
        json_set_text(row, "row", id);
        if (json_object_get(row, "label"))
            continue;
        json_set_text(row, "label", "default");
        to_new_form(json_object_get(row, "value"), json_string_at(row, "id"));
    }
    return rows;
}
