/*
 * The part of an OAuth login that a refresh changes: two tokens and a time. It is all that gym ever
 * takes from a sandbox's logins, whose other fields can name a server or a command.
 */
#pragma once

#include "lib/json.h"

/* One of opencode's files of logins. Each is an object with a login for each provider or server. */
struct login_file {
    const char *name;
    const char
        *holder; /* the member of a login that has the tokens, or NULL for the login itself */
    const char *access;
    const char *refresh;
    const char *expiry;
};

enum login_kind {
    LOGINS_OF_PROVIDERS,
    LOGINS_OF_MCP_SERVERS,
    LOGIN_KINDS,
};

extern const struct login_file LOGIN_FILES[LOGIN_KINDS];

/*
 * A new object with the token fields of `fields` alone, which may be any JSON or NULL. NULL unless
 * they are all there, short, and fit for an HTTP header.
 */
json_t *tokens_validate(const struct login_file *file, const json_t *fields);
/* The object in `login` that has the tokens, or NULL. */
json_t *tokens_holder(const struct login_file *file, json_t *login);
/* tokens_validate() of tokens_holder(). */
json_t *tokens_of(const struct login_file *file, json_t *login);
