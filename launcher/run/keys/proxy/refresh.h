/*
 * The current token of a login (login_file.h), renewed when it is about to end.
 *
 * A provider may retire a refresh token the moment it sees it, and then the answer holds the only
 * copy of the next. So one lock covers all of the user's runs, and the request is made by a process
 * of its own, `gym-keys refresh`, which stores the answer even if gym and the key proxy are killed.
 */
#pragma once

#include "run/keys/credentials.h"

/*
 * Sets `secret` to what stands for the credential's placeholder now. `refused` is a token that the
 * server has just refused, or NULL. Logs its failures.
 */
int credential_current_secret(const struct credential *credential, const char *refused,
                              char **secret);
/*
 * Is `gym-keys refresh`, and returns its exit status. Standard input has a JSON object with the
 * `login`, and the `stale` access token that is to be replaced. With an `answer`, that is stored,
 * and no server is asked.
 */
int refresh_main(void);
