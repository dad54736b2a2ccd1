/*
 * A file of logins on loan to one sandbox: a copy in the session's folder, which opencode rewrites
 * when it refreshes a token. What is read back from it is untrusted.
 */
#pragma once

#include "run/agent/opencode/tokens.h"
#include "session/session.h"

#include <stdbool.h>

/* The folder of the session that holds the copies while it runs. */
#define LOGIN_COPIES_DIR "logins"

/* All zeros is no loan. */
struct login_copy {
    const struct login_file *file;
    char *path;
    json_t *logins;    /* as the copy had them when it last agreed with the store */
    json_t *login_ids; /* of those that have tokens */
    json_t *rotated;   /* has a member for each login of the host's that got a new refresh token */
};

/* Writes the copy. Logs its failures. */
int login_copy_make(struct login_copy *login_copy, const struct login_file *file,
                    const struct session *session);
/* Tokens that this sandbox has refreshed go to the store, and those that another has come in. */
int login_copy_reconcile(struct login_copy *login_copy);
/* The last login_copy_reconcile(). Logs what the user should know, and removes the copy. */
void login_copy_end(struct login_copy *login_copy);
void login_copy_clear(struct login_copy *login_copy);
