/* JSON Web Tokens, which agents read to learn their account and when to refresh. */
#pragma once

#include "lib/json.h"

/* The token's claims, unverified, for the caller to release; NULL if it is no JWT. */
json_t *jwt_claims(const char *token);
/* Returns the JWT `token` with other claims and another signature, for the caller to free. */
char *jwt_rebuild(const char *token, const json_t *claims, const char *signature);
