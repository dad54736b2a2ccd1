/*
 * The user's logins, as opencode keeps them on the host. There are two sets:
 *
 *   $XDG_DATA_HOME/opencode            opencode's own
 *   $XDG_STATE_HOME/gym/auth/opencode  what `gym auth login` has made, which wins
 *
 * opencode 1 keeps them in auth.json and mcp-auth.json. opencode 2 keeps them in rows of
 * opencode.db, and imports auth.json once.
 */
#pragma once

#include "lib/json.h"

/* Takes the place of auth.json, if it is set. */
#define AUTH_VARIABLE "OPENCODE_AUTH_CONTENT"

struct login {
    char *id;      /* of its provider or MCP server */
    char *label;   /* of the account, in opencode 2; else NULL */
    json_t *value; /* as opencode has stored it */
    json_t *place; /* where that is, and which members hold its tokens (login_file.h) */
    bool is_mcp;
};

DEFINE_VEC(login_vec, struct login);

#define AUTO_LOGINS AUTO(logins_clear)

/* Appends the logins. Of a provider's accounts, the last is in use. Warns of what it cannot read.
 * `content` is the value of AUTH_VARIABLE, or NULL. */
void logins_load(int major, const char *content, struct login_vec *logins);
void logins_clear(struct login_vec *logins);
/* The object with the login's tokens. */
json_t *login_tokens_object(const struct login *login);
/* Creates gym's own data directory for opencode, if need be. Logs its failures. */
int login_store_dir(char **dir);

/* The host's database of opencode 2, for the caller to free; or NULL. */
char *database_on_host(void);
/* The rows as an array of objects, for the caller to release. NULL, with a message, on failure. */
json_t *database_query(const char *path, const char *sql);

/*
 * old_tokens.c: earlier versions of gym kept refreshed tokens apart, in tokens.json. This moves
 * them into the logins that they descend from. Returns whether any of those has changed.
 */
bool move_old_tokens(const struct login_vec *logins);
