#include "run/agent/opencode/tokens.h"

#include <stdbool.h>

enum {
    LONGEST_TOKEN = 16 * 1024
};

const struct login_file LOGIN_FILES[LOGIN_KINDS] = {
    [LOGINS_OF_PROVIDERS] = {"auth.json", NULL, "access", "refresh", "expires"},
    [LOGINS_OF_MCP_SERVERS] = {"mcp-auth.json", "tokens", "accessToken", "refreshToken",
                               "expiresAt"},
};

static bool is_token(const json_t *value)
{
    const char *text = json_string_value(value);
    size_t length = json_string_length(value);

    for (size_t i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] > '~')
            return false;
    }
    return text && length <= LONGEST_TOKEN;
}

json_t *tokens_validate(const struct login_file *file, const json_t *fields)
{
    json_t *access_token = json_object_get(fields, file->access);
    json_t *refresh_token = json_object_get(fields, file->refresh);
    json_t *expiry = json_object_get(fields, file->expiry);

    if (!is_token(access_token) || !is_token(refresh_token) ||
        json_string_length(refresh_token) == 0)
        return NULL;
    if (!json_is_number(expiry) || json_number_value(expiry) < 0)
        return NULL;
    return json_pack("{sOsOsO}", file->access, access_token, file->refresh, refresh_token,
                     file->expiry, expiry);
}

json_t *tokens_holder(const struct login_file *file, json_t *login)
{
    return file->holder ? json_object_get(login, file->holder) : login;
}

json_t *tokens_of(const struct login_file *file, json_t *login)
{
    return tokens_validate(file, tokens_holder(file, login));
}
