/*
 * The logins that a sandbox gets, and gym's store of them, $XDG_STATE_HOME/gym/auth:
 *
 *   opencode/auth.json   what `gym auth login` has made; it wins over the host's opencode's
 *   tokens.json          tokens that were refreshed in a sandbox
 *
 * Those two auth.json files hold the *original* logins. Refreshed tokens carry the *login id* of
 * the original that they descend from, and count only while that is unchanged: after a new login,
 * or a refresh on the host, the original wins again.
 */
#pragma once

#include "run/agent/opencode/tokens.h"

#include <stdbool.h>

struct login_store {
    const struct login_file *file;
    int dir_fd;        /* locked */
    json_t *own;       /* the originals that are gym's */
    json_t *originals; /* those, and the host's */
    json_t *refreshed; /* all of tokens.json */
    bool is_complete;  /* no file of originals was unreadable */
};

#define AUTO_LOGIN_STORE AUTO(login_store_close)

/* Creates the store's folder if need be. Logs its failures. */
int login_store_dir(char **dir);
/* Waits for the store's lock, and holds it until login_store_close(). Logs its failures. */
int login_store_open(const struct login_file *file, struct login_store *store);
/* A new object: the originals with their latest tokens. */
json_t *login_store_current(const struct login_store *store);
/* For the caller to free. NULL unless `name` has an original with tokens. */
char *login_store_login_id(const struct login_store *store, const char *name);
/* Makes these the latest tokens of `name`, which has a login id. They survive a power cut. */
int login_store_keep(struct login_store *store, const char *name, json_t *tokens);
/* Forgets the tokens whose original is gone. */
void login_store_prune(struct login_store *store);
void login_store_close(struct login_store *store);
