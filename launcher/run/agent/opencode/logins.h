/*
 * The logins that a sandbox gets, and gym's store of them in $XDG_STATE_HOME/gym/auth:
 *
 *   opencode/auth.json   what `gym auth login` has made; it wins over the host's opencode's
 *   tokens.json          tokens that were refreshed in a sandbox
 *
 * The two auth.json files hold the *original* logins. Refreshed tokens carry the *login id* of the
 * original that they descend from, and count only while that is unchanged. After a new login, or a
 * refresh on the host, the original wins again.
 *
 * A login's *tokens* are the part that a refresh changes: two tokens and a time. They are all that
 * gym ever takes from a sandbox's logins, whose other fields can name a server or a command.
 */
#pragma once

#include "lib/json.h"
#include "session/session.h"

#include <stdbool.h>

/* One of opencode's files of logins. Each is an object with a login for each provider or server. */
struct login_file {
    const char *name;
    const char *holder; /* the member of a login that has the tokens; NULL for the login itself */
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

/* The object in `login` that has the tokens, or NULL. */
json_t *tokens_holder(const struct login_file *file, json_t *login);
/*
 * A new object with the tokens of `login`, which may be any JSON or NULL. NULL unless they are all
 * there, short, and fit for an HTTP header.
 */
json_t *tokens_of(const struct login_file *file, json_t *login);

struct login_store {
    const struct login_file *file;
    int dir_fd;        /* locked */
    json_t *own;       /* the originals that are gym's */
    json_t *originals; /* those, and the host's */
    json_t *refreshed; /* all of tokens.json */
    bool is_complete;  /* no file of originals was unreadable */
};

#define AUTO_LOGIN_STORE AUTO(login_store_close)

/* Creates the store's directory if need be. Logs its failures. */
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

/* The directory of the session that holds the login copies while it runs. */
#define LOGIN_COPIES_DIR "logins"

/*
 * One sandbox's copy of a file of logins, which opencode rewrites when it refreshes a token. What
 * is read back from it is not trusted. All zeros is no copy.
 */
struct login_copy {
    const struct login_file *file;
    char *path;
    json_t *logins;    /* as the copy had them when it last agreed with the store */
    json_t *login_ids; /* of the logins that have tokens */
    json_t *rotated;   /* has a member for each login of the host's that got a new refresh token */
};

/* Writes the copy. Logs its failures. */
int login_copy_make(struct login_copy *copy, const struct login_file *file,
                    const struct session *session);
/* Stores the tokens that this sandbox has refreshed, and brings in those that another has. */
int login_copy_reconcile(struct login_copy *copy);
/* Reconciles the copy a last time, logs what the user should know, and removes the file. */
void login_copy_end(struct login_copy *copy);
void login_copy_clear(struct login_copy *copy);
