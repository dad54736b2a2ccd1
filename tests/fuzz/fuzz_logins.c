/*
 * opencode's logins, config and list of models, and the answer to a refresh. The input is an object
 * with a member for each. No secret of a login may be in what the sandbox gets.
 */
#include "fuzz.h"
#include "lib/env.h"
#include "run/agent/opencode/opencode.h"
#include "run/keys/login_file.h"

#define SECRET "the-real-secret-0123456789"

static void put_member(const json_t *input, const char *member, enum user_dir dir, const char *name)
{
    AUTO_FREE char *path = user_path(dir, name);
    AUTO_FREE char *text = json_dumps(json_object_get(input, member), JSON_COMPACT);
    AUTO_BUF struct buf bytes = {0};

    buf_add_string(&bytes, text ?: json_string_at(input, member) ?: "");
    put_bytes(path, &bytes);
}

static void require_masked(const json_t *login)
{
    static const char *const members[] = {"key", "token", "access", "refresh"};
    const json_t *value = json_object_get(login, "value");

    for (size_t i = 0; i < LENGTH(members); i++)
        require(strcmp(json_string_at(value, members[i]) ?: "", SECRET) != 0);
}

static void check_renewal(const struct login *login, const json_t *answer)
{
    AUTO_JSON json_t *document = json_pack("{so}", login->id, json_deep_copy(login->value));
    AUTO_LOGIN_TOKENS struct login_tokens tokens = {0};

    if (login_tokens_from(login->place, document, &tokens) < 0 || !tokens.refresh)
        return;
    require(login_take_answer(login->place, document, tokens.refresh, answer));
    login_tokens_clear(&tokens);
    require(login_tokens_from(login->place, document, &tokens) == 0 && tokens.refresh);
    require(tokens.expires > 1);
}

/* {file:PATH} and `instructions` could name any file of this machine. */
void fuzz_one(const struct buf *input)
{
    AUTO_JSON json_t *parts = json_loadb(input->data, input->length, 0, NULL);
    AUTO_FREE char *text = json_dumps(parts, JSON_COMPACT);
    AUTO_SPEC struct sandbox_spec spec = {.project = "/nonexistent",
                                          .home = xstrdup(getenv("HOME"))};
    const struct settings settings = {0};
    AUTO_USER_SETUP struct user_setup setup = {{&spec, .settings = &settings}, .major = 1};

    if (!text || strstr(text, "{file:/") || strstr(text, "..") || strstr(text, "instructions"))
        return;
    put_member(parts, "auth", USER_DATA, "opencode/auth.json");
    put_member(parts, "mcp", USER_DATA, "opencode/mcp-auth.json");
    put_member(parts, "config", USER_CONFIG, "opencode/opencode.json");
    put_member(parts, "config", USER_CONFIG, "opencode/opencode.json.bak");
    put_member(parts, "models", USER_CACHE, "opencode/models.json");
    setup.config = user_config_load(&spec.env);
    providers_add(&setup, NULL);
    add_masked_config(&setup);
    AUTO_JSON json_t *rows = given_logins_rows(&setup);
    JSON_EACH (row, rows)
        require_masked(row);
    VEC_EACH (const struct login *, login, &setup.logins)
        check_renewal(login, json_object_get(parts, "answer"));
}
