/* What is known of providers, whoever the user is. */
#pragma once

#include "lib/json.h"

#include <stdbool.h>

/*
 * A catalog is an object with an entry for each provider's ID:
 *
 *   "env"    the variables that switch the provider on
 *   "urls"   where its API is. ${A|B=C} stands for the first of the options or variables A and B
 *            that is set, or else for C.
 *   "oauth"  the URLs that a login by OAuth needs as well
 */

/* The well-known providers, for the caller to release. */
json_t *catalog_built_in(void);
/* Adds the others from opencode's cached list of models, which takes a while to parse. */
void catalog_add_cached(json_t *catalog);
/* Whether people set this variable for other tools, with no model in mind. */
bool catalog_is_common_variable(const char *name);
