/*
 * A login whose tokens change, in the file where the user's agent keeps it. gym reads and renews it
 * right there, so the agent on the host always has the current tokens too.
 *
 * A login is described by an object of texts. A *member* is a name in the login's own object.
 *
 *   file            the path of a JSON file
 *   at              an array of the names that lead from the top to the login's object
 *   access          the member with the token that requests carry
 *   refresh         the member with the token that renews it
 *   expires_ms      the member with the Unix time at which `access` ends, in milliseconds,
 *   expires_s       or in seconds. Without either, the time is read from `access` if that is a JWT.
 *   id              the member with the ID token, if the agent keeps one
 *   token_url       where tokens are renewed. Without it, they are only ever read.
 *   client_id       for that request, which may need a client_secret, a scope and a resource too
 *   encoding        "json" if that request is no form
 *   server_url      in place of token_url: an MCP server, which says where its tokens are renewed
 *   issuer          with that: its authorization server, if the agent has noted one
 *   table, column   if `file` is an SQLite database: where the JSON is,
 *   row             in the row that has this id. Only gym-keys reads these (proxy/login_row.h).
 *
 * All but the first three may be missing.
 */
#pragma once

#include "lib/json.h"

#include <time.h>

struct login_tokens {
    char *access;
    char *refresh;  /* or NULL */
    time_t expires; /* 0 if that is unknown */
};

#define AUTO_LOGIN_TOKENS AUTO(login_tokens_clear)

/* -ENOENT if the user has logged out. Any other error may pass, as while the file is rewritten. */
int login_file_read(const json_t *login, struct login_tokens *tokens);
/* The same, from all of the file's JSON. */
int login_tokens_from(const json_t *login, json_t *document, struct login_tokens *tokens);
void login_tokens_clear(struct login_tokens *tokens);
/*
 * Puts the tokens of `answer`, which is an OAuth token response, into the file's JSON. Returns
 * false, and leaves that alone, if the login's refresh token is no longer `used`: the user has
 * logged in anew.
 */
bool login_take_answer(const json_t *login, json_t *document, const char *used,
                       const json_t *answer);

/* A write that is made ready before the tokens are renewed, since the old ones end with that. */
struct login_write {
    char *path; /* of the file, without symlinks */
    char *temporary;
    int fd;
};

#define AUTO_LOGIN_WRITE AUTO(login_write_clear)

/* Fails if the file could not be replaced, for lack of permission or of room. */
int login_write_begin(const json_t *login, struct login_write *write);
/* Durably stores what login_take_answer() makes of the file. */
int login_write_finish(const json_t *login, struct login_write *write, const char *used,
                       const json_t *answer);
void login_write_clear(struct login_write *write);
