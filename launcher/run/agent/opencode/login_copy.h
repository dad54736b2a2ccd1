/*
 * A file of logins on loan to one sandbox: a copy in the session's folder, which opencode rewrites
 * when it refreshes a token. What is read back from it is untrusted.
 */
#pragma once

#include "run/agent/opencode/tokens.h"
#include "session/session.h"

#include <stdbool.h>

/* The folder of the session that holds the copies while it runs. */
#define LOANS_DIR "logins"

/* All zeros is no loan. */
struct loan {
    const struct login_file *file;
    char *path;
    json_t *logins;   /* as the copy had them when it last agreed with the store */
    json_t *lineages; /* of those that have tokens */
    json_t *rotated;  /* has a member for each login of the host's that got a new refresh token */
};

/* Writes the copy. Logs its failures. */
int loan_make(struct loan *loan, const struct login_file *file, const struct session *session);
/* Tokens that this sandbox has refreshed go to the store, and those that another has come in. */
int loan_sync(struct loan *loan);
/* The last loan_sync(). Logs what the user should know, and removes the copy. */
void loan_end(struct loan *loan);
void loan_clear(struct loan *loan);
